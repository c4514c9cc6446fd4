// Copies the program's data to, from and within one device. What crosses to or from the host is counted and traced.
#pragma once

#include "devices/fault_watch.hpp"

namespace ferry::runtime {

/// Its methods need the device's lock. Any access of the program's to memory may lead to a download, from a stack of
/// any size, so `download` moves to Ferry's own stack by itself.
class Copies {
public:
  Copies(abi::DeviceId device, const Timeline& timeline, Queue& queue, FaultWatch& faults)
      : device_(device), timeline_(timeline), queue_(queue), faults_(faults) {}

  /// `is_idle` says that no earlier work needs the memory at `to`, so the copy may overtake that work.
  void upload(std::byte* to, HostRange from, Label label, bool is_idle = false);
  void download(HostRange to, const std::byte* from, Label label);
  /// Makes or takes the bytes of a copy that start at an offset, which is a multiple of 8. Several threads may call it.
  using Stretch = std::function<void(std::span<std::byte> bytes, std::size_t offset)>;
  /// These copy data that the host does not have in one range.
  void upload_made(std::byte* to, std::size_t bytes, Label label, const Stretch& make);
  void download_taken(const std::byte* from, std::size_t bytes, Label label, const Stretch& take);
  /// Copies within the device's memory. The ranges must not overlap.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Counts a copy to or from memory that both the host and kernels address, which the caller makes itself.
  void note_exchange(Direction direction, std::size_t bytes, Label label) const {
    record(direction, bytes, label, timeline_.now());
  }

  /// Returns at once, and sets `done` later if the copy succeeds. The host's memory must stay as it is until then, or
  /// until `await_uploads`.
  void start_upload(std::byte* to, HostRange from, Label label, std::atomic<bool>& done);
  void await_uploads() { queue_.await_posted(); }

private:
  void record(Direction direction, std::size_t bytes, Label label, Clock::time_point start) const;

  abi::DeviceId device_;
  const Timeline& timeline_;
  Queue& queue_;
  FaultWatch& faults_;
  std::vector<std::byte> buffer_; ///< It is kept, since fresh pages would take longer than the copy.
};

} // namespace ferry::runtime
