#pragma once

#include "memory/mirror.hpp"

#include <ferry/abi/lazy.hpp>

namespace ferry::runtime {

/// The arrays that one thread's plain launches have left on one device, and which side has each byte's latest value.
/// All that changes it needs the device's lock. A failure leaves it consistent.
class Shelf {
public:
  explicit Shelf(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] bool is_empty() const { return arrays_.empty(); }
  /// What the host may not touch in that way yet.
  [[nodiscard]] const RangeSet& obstacles(abi::Touch how) const { return how == abi::Touch::read ? newer_ : current_; }

  /// Gives a range a place, and copies nothing in. That may move the ranges that overlap it.
  void place(HostRange host, std::uint64_t alignment, Label label);
  [[nodiscard]] std::byte* translate(HostRange placed);

  [[nodiscard]] bool lacks_some(HostRange placed) const { return current_.first_absent(placed).size() != 0; }
  /// Zero unless the device has the latest value of all of the range.
  std::uint64_t edition(HostRange host);
  /// Copies in what the device lacks.
  void send(HostRange placed);
  /// Returns whether the obstacles grew.
  bool mark_written(HostRange placed);

  /// Clears the way for the host: exactly, or with a margin for the touches that tend to follow.
  void release(HostRange host, abi::Touch how, bool exactly);
  /// After a launch has failed: frees the places that it got and never filled.
  void drop_unfilled();
  /// Copies nothing.
  void clear();

  bool owes_wait = false; ///< A launch returned before it finished, which without lazy transfers it would not have.

private:
  struct Array {
    Mirror mirror;
    unsigned touches = 0; ///< That it has been in the way of, since its last launch.
    bool is_used = false; ///< By a copy or a kernel.
  };

  auto first_overlapping(HostRange host) { return arrays_.upper_bound(host.begin); }
  void fetch(const Mirror& mirror, HostRange part);

  Device& device_;
  std::map<std::uintptr_t, Array> arrays_; ///< By their ends. They are disjoint.
  RangeSet current_;                       ///< The device has the latest value,
  RangeSet newer_;                         ///< and the host has not.
};

} // namespace ferry::runtime
