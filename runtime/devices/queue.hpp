// Keeps one device's work in order.
//
// Work that was accepted may not have reached the backend yet. A launch may be deferred, in the hope of fusing it with
// the next. And a launch or a copy that would block may have gone to the device's worker thread. All other work must
// come after both kinds, so it gets the backend from `Queue::drain`.
#pragma once

#include "devices/allocator.hpp"
#include "devices/late_faults.hpp"
#include "devices/timeline.hpp"
#include "devices/worker.hpp"

namespace ferry::runtime {

/// Its methods need the device's lock. Any access of the program's to memory may lead to a wait, from a stack of any
/// size, so `wait` moves to Ferry's own stack by itself.
class Queue {
public:
  Queue(Backend& backend, abi::DeviceId device, Allocator& allocator, Timeline& timeline, LateFaults& faults)
      : backend_(backend), device_(device), allocator_(allocator), timeline_(timeline), faults_(faults) {}

  /// Counts the devices of the process, since launches use worker threads only once there are two.
  static void note_started_device();

  /// Returns the backend, once all earlier work has reached it.
  Backend& drain() {
    flush_deferred();
    worker_.drain();
    allocator_.note_work();
    return backend_;
  }
  /// Returns once all work has finished. It gathers the faults, and leaves them for `FaultWatch::collect` to report.
  void wait();

  /// Has the worker thread call `work`, after all earlier work.
  void post(std::function<void(Backend&)> work);
  /// Waits for the worker thread alone.
  void await_posted() { worker_.idle(); }

  /// The launch must have been begun by `FaultWatch::begin_launch`, as must one that is deferred.
  void launch(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);
  /// Starts an earlier phase of the launch that comes next. It does not count as a launch of its own.
  void launch_ahead(const KernelLaunch& request, const BoundKernel& kernel);

  struct DeferredLaunch {
    const BoundKernel* kernel;
    const LoadedKernel* code;
    abi::Domain domain;
    Geometry geometry;
  };
  /// Accepts a launch, and keeps it from the backend until other work comes or `replace_deferred` is called.
  void defer(const KernelLaunch& request, const BoundKernel& kernel, Outlook outlook);
  [[nodiscard]] std::span<const DeferredLaunch> deferred() const { return deferred_; }
  /// The argument blocks of the deferred launches, end to end.
  [[nodiscard]] std::span<std::uint64_t> deferred_blocks() { return deferred_blocks_; }
  /// Launches one fused kernel in place of all the deferred launches.
  void replace_deferred(const KernelLaunch& request, const BoundKernel& fused);
  /// Launches the deferred launches one by one.
  void flush_deferred() {
    if (!deferred_.empty())
      issue_deferred();
  }

private:
  void limit_unrecorded();
  void note_launch(const BoundKernel& kernel, Outlook outlook);
  void issue_deferred();
  void issue(const KernelLaunch& request, const BoundKernel& kernel);
  void run(const KernelLaunch& request);

  Backend& backend_;
  abi::DeviceId device_;
  Allocator& allocator_;
  Timeline& timeline_;
  LateFaults& faults_;
  std::vector<DeferredLaunch> deferred_;
  std::vector<std::uint64_t> deferred_blocks_;
  Worker worker_;
};

} // namespace ferry::runtime
