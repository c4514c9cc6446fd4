// Keeps the arrays of plain launches on a device until the host needs them.
#pragma once

#include "memory/twin.hpp"

#include <ferry/abi/lazy.hpp>

namespace ferry::runtime {

/// The arrays that one thread's plain launches have left on one device, and which side has each byte's latest value.
/// Every method that changes it needs the device's lock. A failure leaves it consistent. A parameter named `placed` is
/// a range that `place` has been called for.
class Shelf {
public:
  explicit Shelf(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] bool is_empty() const { return arrays_.empty(); }
  /// Returns the addresses that the host may not touch in that way until it calls `vacate`.
  [[nodiscard]] const RangeSet& obstacles(abi::Touch how) const { return how == abi::Touch::read ? newer_ : current_; }

  /// Finds device memory for a range, and copies nothing in. If it can, it takes enough for the `room` around the
  /// range, which later launches may use. That may move the ranges that overlap it. Returns whether the range is both
  /// new to the shelf and in a shared mapping.
  bool place(HostRange part, HostRange room, std::uint64_t alignment, Label label);
  [[nodiscard]] const Mirror& mirror_of(HostRange placed);

  [[nodiscard]] bool lacks_some(HostRange placed) const { return current_.first_absent(placed).size() != 0; }
  /// Returns the range's edition, or zero unless the device has the latest value of all of the range.
  std::uint64_t edition(HostRange host);
  /// Copies in what the device lacks.
  void send(HostRange placed);
  /// Takes the device's copy of a range to be as good as the host's, whatever it holds.
  void adopt(HostRange placed, bool will_be_written);
  /// Call this before `send` if a launch writes an unknown part of the range, in whole units of that many bytes. If
  /// another thread or process could write the rest meanwhile, the array gets a `Twin`, so that those writes survive.
  void expect_sparse_writes(HostRange placed, std::size_t unit, bool others_may_write);
  /// Notes that a launch has written the range. `is_dense` says that it wrote every byte. Returns whether the obstacles
  /// grew.
  bool mark_written(HostRange placed, bool is_dense);

  /// Makes a range safe for the host to touch: brings back what it needs, and marks the device's copy as stale if it
  /// writes. Unless `exactly`, it adds a margin for the touches that tend to follow.
  void vacate(HostRange host, abi::Touch how, bool exactly);
  /// Whether another process may have any of the arrays.
  [[nodiscard]] bool holds_shared_mapping() const { return holds_shared_; }
  /// Brings back what launches have written to the arrays in shared mappings.
  void fetch_shared_mappings();
  /// Frees the arrays that a failed launch placed and never filled.
  void drop_unfilled();
  /// Frees every array, and copies nothing.
  void clear();

  bool owes_wait = false; ///< A launch returned before it finished, only because it was lazy.

private:
  struct Array {
    Mirror mirror;
    unsigned touches = 0; ///< How many of the host's touches it has obstructed since its last launch.
    bool is_used = false; ///< A copy or a kernel has used the device's memory.
    bool is_shared = false;
    std::optional<Twin> twin;
  };

  auto first_overlapping(HostRange host) { return arrays_.upper_bound(host.begin); }
  bool join(HostRange host, std::uint64_t alignment, Label label, std::uintptr_t used);
  void fetch(Array& array, HostRange part);
  void outdate(HostRange part);

  Device& device_;
  std::map<std::uintptr_t, Array> arrays_; ///< By their ends. They are disjoint.
  RangeSet current_;                       ///< Where the device has the latest value.
  RangeSet newer_;                         ///< Where only the device has it.
  RangeSet twinned_;                       ///< The part of `current_` that comes back through a twin.
  bool holds_shared_ = false;
};

} // namespace ferry::runtime
