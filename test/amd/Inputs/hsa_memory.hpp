// Gets memory from HSA as a library such as HIP would.
#pragma once

#include <hsa/hsa_ext_amd.h>

#include <cstdlib>
#include <vector>

inline void succeed(hsa_status_t status) {
  if (status != HSA_STATUS_SUCCESS)
    std::abort();
}

template <class Handle> hsa_status_t add_handle(Handle handle, void* list) {
  static_cast<std::vector<Handle>*>(list)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

/// On the emulator, agent 0 is the processor and agent 1 is the first GPU.
inline hsa_agent_t agent(int number) {
  std::vector<hsa_agent_t> agents;
  succeed(hsa_init());
  succeed(hsa_iterate_agents(add_handle, &agents));
  return agents.at(number);
}

inline int* allocate_on(hsa_agent_t owner, std::size_t count) {
  std::vector<hsa_amd_memory_pool_t> pools;
  succeed(hsa_amd_agent_iterate_memory_pools(owner, add_handle, &pools));
  void* memory = nullptr;
  succeed(hsa_amd_memory_pool_allocate(pools.front(), count * sizeof(int), 0, &memory));
  return static_cast<int*>(memory);
}
