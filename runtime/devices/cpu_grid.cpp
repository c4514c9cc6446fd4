// One host thread runs one block at a time. Each of the block's threads has a stack of its own, and runs until it comes
// to a shuffle, a barrier or its end. A warp runs as far as its next barrier before the next warp starts, so a kernel
// that lacks a barrier gives a wrong result every time.

#include "devices/cpu_grid.hpp"

#include "core/process.hpp"
#include "devices/thread_pool.hpp"

#include <sys/mman.h>

namespace ferry::runtime {
namespace {

/// The registers that `switch_stack` leaves on a stack, below the address at which that stack's code goes on.
constexpr std::size_t saved_registers = 6;

/// Leaves the current stack, stores its top in `from`, and goes on where the stack at `to` was left. `swapcontext`
/// would do the same with a system call, and a launch switches millions of times.
[[gnu::naked]] void switch_stack(void** /*from*/, void* /*to*/) {
  __asm__(R"(
    .irp saved, %rbp, %rbx, %r12, %r13, %r14, %r15
      push \saved
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp saved, %r15, %r14, %r13, %r12, %rbx, %rbp
      pop \saved
    .endr
    ret)");
}

class SimulatedBlock {
public:
  /// This has room for the CPU device's limit on recursion, and for a kernel's local variables.
  static constexpr std::size_t stack_size = std::size_t{2} << 20;

  /// `stacks` has `stack_size` bytes for each thread.
  SimulatedBlock(abi::CpuKernel kernel, const void* arguments, const Geometry& geometry, std::byte* stacks)
      : kernel_(kernel), arguments_(arguments), geometry_(geometry), stacks_(stacks), threads_(geometry.threads()) {}

  /// A fault ends the whole block, as it does on a GPU at the next barrier.
  void run(std::uint64_t block) {
    running = this;
    has_faulted_ = false;
    for (std::size_t thread = 0; thread < threads_.size(); ++thread)
      prepare(block, thread);
    do
      for (std::size_t first = 0; first < threads_.size(); first += abi::cpu_warp_size)
        run_warp(
            std::span(threads_).subspan(first, std::min<std::size_t>(abi::cpu_warp_size, threads_.size() - first)));
    while (!has_faulted_ && release(threads_, State::at_barrier));
  }

private:
  enum class State : std::uint8_t { ready, at_shuffle, at_barrier, finished };

  struct Thread {
    abi::CpuGridThread record;
    void* stack_top;
    State state;
    std::uint32_t offered, source_lane, received; ///< Of its latest shuffle.
  };

  void prepare(std::uint64_t block, std::size_t number) {
    Thread& thread =
        threads_[number] = {.record = {.task = {.abandon = abandon}, .barrier = barrier, .shuffle = shuffle}};
    // The stack looks as if `switch_stack` had left it just as `start` was called.
    auto* return_address = reinterpret_cast<void (**)()>(stacks_ + ((number + 1) * stack_size)) - 2;
    *return_address = start;
    thread.stack_top = static_cast<void*>(return_address - saved_registers);
    for (std::size_t axis = 0; axis < abi::max_rank; ++axis) {
      thread.record.block_size[axis] = geometry_.block[axis];
      thread.record.grid_size[axis] = geometry_.grid[axis];
      thread.record.thread[axis] = std::exchange(number, number / geometry_.block[axis]) % geometry_.block[axis];
      thread.record.block[axis] = std::exchange(block, block / geometry_.grid[axis]) % geometry_.grid[axis];
    }
  }

  /// Returns when each lane has finished or waits at a barrier.
  void run_warp(std::span<Thread> lanes) {
    do {
      for (Thread& lane : lanes)
        if (lane.state == State::ready && !has_faulted_) {
          current_ = &lane;
          switch_stack(&host_stack_top_, lane.stack_top);
        }
      // On a GPU, a word from a lane that takes no part in the shuffle is undefined. Here it is conspicuous.
      for (Thread& lane : lanes) {
        const std::size_t source = lane.source_lane % abi::cpu_warp_size;
        const bool takes_part = source < lanes.size() && lanes[source].state == State::at_shuffle;
        lane.received = takes_part ? lanes[source].offered : UINT32_MAX;
      }
    } while (release(lanes, State::at_shuffle));
  }

  /// Makes the threads that wait in that state ready. Returns whether there were any.
  static bool release(std::span<Thread> threads, State waiting) {
    bool any = false;
    for (Thread& thread : threads)
      if (thread.state == waiting) {
        thread.state = State::ready;
        any = true;
      }
    return any;
  }

  // The rest runs on the stack of the current thread of the block.

  static void suspend(State state) {
    running->current_->state = state;
    switch_stack(&running->current_->stack_top, running->host_stack_top_);
  }

  static void start() {
    running->kernel_(running->arguments_, &running->current_->record.task);
    suspend(State::finished);
  }

  static void abandon() {
    running->has_faulted_ = true;
    suspend(State::finished);
  }

  static void barrier() { suspend(State::at_barrier); }

  static std::uint32_t shuffle(std::uint32_t word, std::uint32_t lane) {
    Thread& thread = *running->current_;
    thread.offered = word;
    thread.source_lane = lane;
    suspend(State::at_shuffle);
    return thread.received;
  }

  static inline thread_local SimulatedBlock* running = nullptr;

  abi::CpuKernel kernel_;
  const void* arguments_;
  const Geometry& geometry_;
  std::byte* stacks_;
  std::vector<Thread> threads_;
  Thread* current_ = nullptr;
  void* host_stack_top_ = nullptr;
  bool has_faulted_ = false;
};

} // namespace

bool simulate_grid(abi::CpuKernel kernel, const void* arguments, const Geometry& geometry) {
  auto& pool = immortal<ThreadPool>();
  const auto shares = static_cast<std::uint32_t>(std::min<std::uint64_t>(pool.size(), geometry.blocks()));
  const std::size_t share_size = geometry.threads() * SimulatedBlock::stack_size;
  void* stacks = mmap(nullptr, shares * share_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stacks == MAP_FAILED)
    return false;
  madvise(stacks, shares * share_size, MADV_NOHUGEPAGE); // Most threads touch one page of their stack.
  pool.run(shares, [&](std::uint32_t share) {
    SimulatedBlock simulated(kernel, arguments, geometry, static_cast<std::byte*>(stacks) + (share * share_size));
    for (std::uint64_t block = share; block < geometry.blocks(); block += shares)
      simulated.run(block);
  });
  munmap(stacks, shares * share_size);
  return true;
}

} // namespace ferry::runtime
