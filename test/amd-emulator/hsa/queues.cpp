// The queues through which a program sends a GPU its work. Each has a thread, so the program goes on meanwhile.

#include "gpu/dispatch.hpp"
#include "gpu/violation.hpp"
#include "hsa/agents.hpp"
#include "hsa/executables.hpp"
#include "hsa/signals.hpp"

namespace emulator {
namespace {

struct Queue : hsa_queue_t {
  Queue(Agent& owner, u32 packets) : hsa_queue_t{.size = packets}, agent(owner) {
    const u64 bytes = packets * sizeof(hsa_kernel_dispatch_packet_t);
    base_address = AddressSpace::get().allocate(Allocation::Kind::host, bytes)->bytes.get();
    for (u32 k = 0; k < packets; ++k)
      packet(k).header = HSA_PACKET_TYPE_INVALID;
    doorbell_signal = make_doorbell([this] { engine.post([this] { run_packets(); }); });
  }

  [[nodiscard]] hsa_kernel_dispatch_packet_t& packet(u64 index) const {
    return static_cast<hsa_kernel_dispatch_packet_t*>(base_address)[index % size];
  }

  void run_packets() {
    for (;;) {
      hsa_kernel_dispatch_packet_t& next = packet(read_index);
      const u8 kind = std::atomic_ref(next.header).load(std::memory_order_acquire);
      if (kind == HSA_PACKET_TYPE_INVALID)
        return;
      if (kind == HSA_PACKET_TYPE_KERNEL_DISPATCH)
        run_kernel(next);
      else if (kind == HSA_PACKET_TYPE_BARRIER_AND)
        await_zero(reinterpret_cast<const hsa_barrier_and_packet_t&>(next).dep_signal);
      else
        stop("it does not know packets of type ", int{kind});
      const hsa_signal_t completion = next.completion_signal;
      next.header = HSA_PACKET_TYPE_INVALID;
      ++read_index;
      complete(completion);
    }
  }

  void run_kernel(const hsa_kernel_dispatch_packet_t& launch) const {
    const LoadedKernel kernel = kernel_at(launch.kernel_object);
    const std::scoped_lock lock(agent.running);
    dispatch({.code = *kernel.code,
              .kernel = *kernel.symbol,
              .block = {launch.workgroup_size_x, launch.workgroup_size_y, launch.workgroup_size_z},
              .grid = {launch.grid_size_x, launch.grid_size_y, launch.grid_size_z},
              .lds_size = launch.group_segment_size,
              .scratch_size = launch.private_segment_size,
              .packet_address = reinterpret_cast<u64>(&launch),
              .arguments_address = reinterpret_cast<u64>(launch.kernarg_address),
              .seed = agent.next_seed++});
  }

  Agent& agent;
  std::atomic<u64> read_index = 0;
  mutable std::atomic<u64> write_index = 0;
  Engine engine;
};

} // namespace
} // namespace emulator

using namespace emulator;

hsa_status_t hsa_queue_create(hsa_agent_t agent, u32 size, hsa_queue_type32_t,
                              void (*)(hsa_status_t, hsa_queue_t*, void*), void*, u32, u32, hsa_queue_t** queue) {
  *queue = new Queue(behind<Agent>(agent), size);
  return HSA_STATUS_SUCCESS;
}

/// The queue's thread keeps it for good.
hsa_status_t hsa_queue_destroy(hsa_queue_t*) { return HSA_STATUS_SUCCESS; }

u64 hsa_queue_load_read_index_scacquire(const hsa_queue_t* queue) {
  return static_cast<const Queue*>(queue)->read_index;
}

u64 hsa_queue_add_write_index_relaxed(const hsa_queue_t* queue, u64 value) {
  return static_cast<const Queue*>(queue)->write_index.fetch_add(value);
}
