// Keeps one device's work in order.
//
// Work that was accepted may not have reached the backend yet. A launch may be deferred, in the hope of fusing it with
// the next, or held, in the hope of joining or replaying it with others. And a launch or a copy that would block may
// have gone to the device's worker thread. All other work must come after these, so it gets the backend from
// `Queue::drain`.
#pragma once

#include "chains/chain.hpp"
#include "core/own_stack.hpp"
#include "devices/allocator.hpp"
#include "devices/late_faults.hpp"
#include "devices/pacing.hpp"
#include "devices/reminder.hpp"
#include "devices/timeline.hpp"
#include "devices/worker.hpp"

namespace ferry::runtime {

/// Its methods need the device's lock. Any access of the program's to memory may lead to a wait, from a stack of any
/// size, so `wait` moves to Ferry's own stack by itself.
class Queue {
public:
  Queue(Backend& backend, abi::DeviceId device, std::mutex& lock, Allocator& allocator, Timeline& timeline,
        LateFaults& faults);

  /// Counts the devices of the process, since launches use worker threads only once there are two.
  static void note_started_device();

  /// Returns the backend, once all earlier work has reached it.
  Backend& drain() {
    flush();
    worker_.drain();
    allocator_.note_work();
    return backend_;
  }
  /// Starts the launches that are deferred or held.
  void flush() {
    flush_deferred();
    if (holds_launches() || late_failure_)
      issue_held();
  }
  [[nodiscard]] bool holds_launches() const { return !held_.is_empty() || !chain_.is_empty(); }
  /// Notes that a block of the device's memory has been freed.
  void note_freed(HostRange block) { chain_.note_freed(block); }
  /// Returns once all work has finished. It gathers the faults, and leaves them for `FaultWatch::collect` to report.
  void wait();
  /// Calls `work` with the backend, after which all earlier work must have finished.
  void finish_with(const auto& work) {
    pacing_.note_call(Clock::now());
    on_own_stack([&] { work(drain()); });
    pacing_.note_idle();
    allocator_.note_finish();
    ++finishes_;
  }
  /// How often all work has been known to have finished.
  [[nodiscard]] std::uint64_t finishes() const { return finishes_; }

  /// Launches, and the four operations below, go to the detour's stream for as long as there is one.
  void take_detour(Detour detour) { detour_ = detour; }
  [[nodiscard]] bool is_on_detour() const { return static_cast<bool>(detour_); }
  /// Launches a kernel that neither faults nor counts, at once.
  void launch_aside(const KernelLaunch& request) {
    detour_ ? detour_.streams->launch(detour_.stream, request) : drain().launch(request);
  }
  /// Uploads a few whole words of the runtime's own.
  void store(void* to, const void* from, std::size_t bytes) {
    detour_ ? detour_.streams->store(detour_.stream, to, from, bytes) : drain().upload(to, from, bytes);
  }
  void copy(void* to, const void* from, std::size_t bytes) {
    detour_ ? detour_.streams->copy(detour_.stream, to, from, bytes) : drain().copy(to, from, bytes);
  }
  void zero(void* memory, std::size_t bytes) {
    detour_ ? detour_.streams->zero(detour_.stream, memory, bytes) : drain().zero(memory, bytes);
  }
  [[nodiscard]] ForeignStreams* foreign_streams() const { return backend_.foreign_streams(); }

  /// Has the worker thread call `work`, after all earlier work.
  void post(std::function<void(Backend&)> work);
  /// Waits for the worker thread alone.
  void await_posted() { worker_.idle(); }

  /// The launch must have been begun by `FaultWatch::begin_launch`, as must one that is deferred.
  void launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);
  /// Starts an earlier phase of the launch that comes next. It does not count as a launch of its own.
  void launch_ahead(const KernelLaunch& request, const BoundKernel& kernel);

  /// Accepts a launch of the calculator, which neither faults nor counts. It may be held until other work comes.
  void launch_calculator(const KernelLaunch& request);

  /// Accepts a launch, and keeps it from the backend until other work comes or `replace_deferred` is called.
  void defer(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);
  [[nodiscard]] Batch& deferred() { return deferred_; }
  /// The kernel of the first of those.
  [[nodiscard]] const BoundKernel& first_deferred() const { return *deferred_kernels_.front(); }
  /// Launches one fused kernel in place of all the deferred launches.
  void replace_deferred(const KernelLaunch& request, const BoundKernel& fused);
  /// Launches the deferred launches one by one.
  void flush_deferred() {
    if (!deferred_.is_empty())
      issue_deferred();
  }

private:
  void limit_unrecorded();
  void note_launch(const BoundKernel& kernel, Outlook outlook);
  void issue_deferred();
  void issue(const KernelLaunch& request, const BoundKernel& kernel);
  [[nodiscard]] bool may_hold() const { return backend_.traits().replays && !timeline_.is_on(); }
  void hold_or_issue(const KernelLaunch& request);
  void end_chain();
  void add_to_batch(const KernelLaunch& request);
  void send_batch();
  void issue_held();
  void run(const KernelLaunch& request);

  Backend& backend_;
  abi::DeviceId device_;
  Allocator& allocator_;
  Timeline& timeline_;
  LateFaults& faults_;
  // From the earliest launches to the latest:
  Batch held_;
  Chain chain_;
  Batch deferred_;
  std::vector<const BoundKernel*> deferred_kernels_;
  std::uint64_t finishes_ = 0;
  Detour detour_;
  Pacing pacing_;
  Reminder reminder_;
  std::optional<Failure> late_failure_; ///< The reminder's, which the next use of the device hears of.
  Worker worker_;
};

} // namespace ferry::runtime
