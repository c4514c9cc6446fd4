#pragma once

#include "memory/twin.hpp"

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
  /// Returns whether it is new here, and in a shared mapping.
  bool place(HostRange host, std::uint64_t alignment, Label label);
  [[nodiscard]] std::byte* translate(HostRange placed);

  [[nodiscard]] bool lacks_some(HostRange placed) const { return current_.first_absent(placed).size() != 0; }
  /// Zero unless the device has the latest value of all of the range.
  std::uint64_t edition(HostRange host);
  /// Copies in what the device lacks.
  void send(HostRange placed);
  /// Before `send`, for a launch that writes some unknown part of the range, in whole units of that many bytes. Whoever
  /// else can reach the range, by `has_other_threads` or a shared mapping, may then write the rest.
  void expect_sparse_writes(HostRange placed, std::size_t unit, bool has_other_threads);
  /// `is_dense` says that every byte was written. Returns whether the obstacles grew.
  bool mark_written(HostRange placed, bool is_dense);

  /// Clears the way for the host: exactly, or with a margin for the touches that tend to follow.
  void vacate(HostRange host, abi::Touch how, bool exactly);
  /// Whether another process may have any of the arrays.
  [[nodiscard]] bool holds_shared_mapping() const { return holds_shared_; }
  /// Brings back what has been written to those.
  void fetch_shared_mappings();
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
    bool is_shared = false;
    std::optional<Twin> twin;
  };

  auto first_overlapping(HostRange host) { return arrays_.upper_bound(host.begin); }
  void fetch(Array& array, HostRange part);
  void outdate(HostRange part);

  Device& device_;
  std::map<std::uintptr_t, Array> arrays_; ///< By their ends. They are disjoint.
  RangeSet current_;                       ///< The device has the latest value,
  RangeSet newer_;                         ///< and the host has not.
  RangeSet twinned_;                       ///< What is current, and comes back through its array's twin.
  bool holds_shared_ = false;
};

} // namespace ferry::runtime
