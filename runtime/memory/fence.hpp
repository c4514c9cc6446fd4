// The backstop for staged data, against code that the plugin has not guarded.
//
// An array's whole pages are protected, so a forbidden access there ends the program with a message. Its edges share
// pages with other data. They are compared with what they should hold, and poisoned while they are stale.
#pragma once

#include "core/range_set.hpp"

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace ferry::runtime {

/// What the host may do with staged data.
enum class HostAccess : std::uint8_t { none, read, write };

/// Fences that overlap must allow reads.
class Fence {
public:
  /// It allows everything at first. `complain` gives the last line of a program that runs into it.
  /// The elements' `alignment` is taken for the size of the numbers in them.
  Fence(HostRange host, std::size_t alignment, std::function<std::string()> complain)
      : host_(host), number_size_(std::min<std::size_t>(alignment, 8)), complain_(std::move(complain)) {}
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() { allow(HostAccess::write); }

  /// On the way up from `none`, the edges get back what they held before.
  void allow(HostAccess access);
  /// Allows everything, and has `fill` replace the array's contents. A stray write to the edges survives that.
  /// If `fill` fails, the fence is as it was.
  void refill(const std::function<void()>& fill);

  /// Whether something has written to the edges. Unless `thoroughly`, it compares a few pages at most.
  [[nodiscard]] bool is_breached(bool thoroughly) const;

private:
  [[nodiscard]] std::array<HostRange, 2> edges() const {
    return {{{.begin = host_.begin, .end = pages_.begin}, {.begin = pages_.end, .end = host_.end}}};
  }
  /// From `write` to `read`, unless nothing could write the array anyway.
  void raise();
  [[nodiscard]] std::vector<std::byte> read_edges() const;

  HostRange host_;
  std::size_t number_size_;
  std::function<std::string()> complain_;
  HostAccess access_ = HostAccess::write;
  HostRange pages_;                   ///< Those that are protected. If the system refuses, all of the array is an edge.
  std::vector<std::byte> expected_;   ///< What the edges should hold, end to end.
  std::vector<std::byte> unpoisoned_; ///< What they held before they were poisoned.
};

} // namespace ferry::runtime
