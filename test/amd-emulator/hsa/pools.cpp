// Allocations, and copies between them.

#include "gpu/memory.hpp"
#include "gpu/violation.hpp"
#include "hsa/agents.hpp"
#include "hsa/signals.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

namespace emulator {
namespace {

struct Books {
  struct Block {
    Pool* pool;
    std::uint64_t size;
  };

  std::mutex mutex;
  std::map<std::uint64_t, Block, std::greater<>> blocks; ///< By address.
  std::multimap<void*, std::uint64_t> locked;            ///< The address that GPUs have for the program's memory.
} books;

/// A copy engine reaches no more of the host's memory than a kernel does.
std::byte* reach(const void* memory, std::size_t size) try {
  const auto address = reinterpret_cast<std::uint64_t>(memory);
  return AddressSpace::get().find(address, size)->at(address);
} catch (const Violation& violation) {
  stop("in a copy, ", violation.what());
}

/// Writes a byte with its own value, by a call that reports a protected page.
bool is_writable(void* memory) {
  const iovec byte{.iov_base = memory, .iov_len = 1};
  return process_vm_writev(getpid(), &byte, 1, &byte, 1, 0) == 1;
}

} // namespace
} // namespace emulator

using namespace emulator;

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent,
                                                hsa_status_t (*callback)(hsa_amd_memory_pool_t, void*), void* data) {
  return visit(behind<Agent>(agent).pools, callback, data);
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool, hsa_amd_memory_pool_info_t attribute,
                                          void* value) {
  const Pool& pool = behind<Pool>(memory_pool);
  switch (attribute) {
  case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
    return answer<hsa_amd_segment_t>(value, pool.segment);
  case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
    return answer<std::uint32_t>(value, pool.flags);
  case HSA_AMD_MEMORY_POOL_INFO_SIZE:
    return answer<std::size_t>(value, pool.capacity);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
    return answer<std::size_t>(value, 4096);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t, hsa_amd_memory_pool_t,
                                                hsa_amd_agent_memory_pool_info_t attribute, void* value) {
  if (attribute != HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS)
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  return answer<hsa_amd_memory_pool_access_t>(value, HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
}

hsa_status_t hsa_amd_agents_allow_access(std::uint32_t, const hsa_agent_t*, const std::uint32_t*, const void*) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, std::size_t size, std::uint32_t,
                                          void** ptr) {
  Pool& pool = behind<Pool>(memory_pool);
  const std::scoped_lock lock(books.mutex);
  if (size == 0 || size > pool.capacity - pool.used)
    return size == 0 ? HSA_STATUS_ERROR_INVALID_ARGUMENT : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  const Allocation::Kind kind = pool.owner.is_gpu() ? Allocation::Kind::device : Allocation::Kind::host;
  const std::uint64_t address = AddressSpace::get().allocate(kind, size)->address;
  pool.used += size;
  books.blocks[address] = {.pool = &pool, .size = size};
  return answer<std::uint64_t>(static_cast<void*>(ptr), address);
}

hsa_status_t hsa_amd_memory_pool_free(void* ptr) {
  const std::scoped_lock lock(books.mutex);
  const auto entry = books.blocks.extract(reinterpret_cast<std::uint64_t>(ptr));
  if (entry.empty())
    stop("the program frees ", ptr, ", which is no allocation");
  entry.mapped().pool->used -= entry.mapped().size;
  AddressSpace::get().free(entry.key());
  return HSA_STATUS_SUCCESS;
}

/// Linux's driver pins pages for writing, whatever they are wanted for.
hsa_status_t hsa_amd_memory_lock(void* host_ptr, std::size_t size, hsa_agent_t*, int, void** agent_ptr) {
  if (!is_writable(host_ptr))
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  const std::scoped_lock lock(books.mutex);
  const std::uint64_t address = AddressSpace::get().borrow(host_ptr, size)->address;
  books.locked.emplace(host_ptr, address);
  return answer<std::uint64_t>(static_cast<void*>(agent_ptr), address);
}

hsa_status_t hsa_amd_memory_unlock(void* host_ptr) {
  const std::scoped_lock lock(books.mutex);
  const auto entry = books.locked.extract(host_ptr);
  if (entry.empty())
    stop("the program unlocks ", host_ptr, ", which is not locked");
  AddressSpace::get().free(entry.mapped());
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_pointer_info(const void* ptr, hsa_amd_pointer_info_t* info, void* (*)(std::size_t), std::uint32_t*,
                                  hsa_agent_t**) {
  const auto address = reinterpret_cast<std::uint64_t>(ptr);
  const std::scoped_lock lock(books.mutex);
  const auto found = books.blocks.lower_bound(address);
  if (found == books.blocks.end() || address - found->first >= found->second.size)
    return answer<hsa_amd_pointer_info_t>(info, {.size = sizeof *info, .type = HSA_EXT_POINTER_TYPE_UNKNOWN});
  const auto [pool, size] = found->second;
  return answer<hsa_amd_pointer_info_t>(info, {.size = sizeof *info,
                                               .type = HSA_EXT_POINTER_TYPE_HSA,
                                               .agentBaseAddress = reinterpret_cast<void*>(found->first),
                                               .hostBaseAddress = reinterpret_cast<void*>(found->first),
                                               .sizeInBytes = size,
                                               .agentOwner = handle_of<hsa_agent_t>(pool->owner),
                                               .global_flags = pool->flags});
}

hsa_status_t hsa_amd_memory_async_copy(void* dst, hsa_agent_t, const void* src, hsa_agent_t, std::size_t size,
                                       std::uint32_t num_dep_signals, const hsa_signal_t* dep_signals,
                                       hsa_signal_t completion_signal) {
  await_zero({dep_signals, num_dep_signals});
  std::memcpy(reach(dst, size), reach(src, size), size);
  complete(completion_signal);
  return HSA_STATUS_SUCCESS;
}
