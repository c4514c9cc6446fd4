// Launches `kernel` of a code object through HSA alone, in one block of four waves. Its argument is the address of five
// zeros, which are printed afterwards.
#include "hsa_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

int main(int /*count*/, char** arguments) {
  std::ifstream file(arguments[1], std::ios::binary);
  const std::string elf(std::istreambuf_iterator<char>(file), {});
  const hsa_agent_t gpu = agent(1);
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};
  hsa_executable_symbol_t symbol{};
  succeed(hsa_code_object_reader_create_from_memory(elf.data(), elf.size(), &reader));
  succeed(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, "", &executable));
  succeed(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  succeed(hsa_executable_get_symbol_by_name(executable, "kernel.kd", &gpu, &symbol));

  int* words = allocate_on(agent(0), 5);
  std::fill_n(words, 5, 0);
  auto** argument = reinterpret_cast<int**>(allocate_on(agent(0), 2));
  *argument = words;

  hsa_queue_t* queue = nullptr;
  succeed(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, 0, 0, &queue));
  auto& packet = *static_cast<hsa_kernel_dispatch_packet_t*>(queue->base_address);
  packet.workgroup_size_x = packet.grid_size_x = 256;
  packet.workgroup_size_y = packet.grid_size_y = packet.workgroup_size_z = packet.grid_size_z = 1;
  packet.private_segment_size = packet.group_segment_size = 16;
  packet.kernarg_address = static_cast<void*>(argument);
  succeed(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
  succeed(hsa_signal_create(1, 0, nullptr, &packet.completion_signal));
  std::atomic_ref(packet.header) = HSA_PACKET_TYPE_KERNEL_DISPATCH;
  hsa_signal_store_screlease(queue->doorbell_signal, 0);
  hsa_signal_wait_scacquire(packet.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
  std::printf("%d %d %d %d %d\n", words[0], words[1], words[2], words[3], words[4]);
}
