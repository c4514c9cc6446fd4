// The backstop for staged data, against code that the plugin has not guarded.
//
// An array's whole pages are protected, so a forbidden access there ends the program with a message. Its two ends, the
// *edges*, share pages with other data, and cannot be protected. Instead they are compared with what they should hold,
// which shows a write, and filled with poison while they are stale, which spoils a read.
#pragma once

#include "memory/atlas.hpp"

#include <array>
#include <functional>
#include <list>
#include <string>
#include <vector>

namespace ferry::runtime {

/// What the host may do with staged data.
enum class HostAccess : std::uint8_t { none, read, write };

/// Protects one staged array. Fences may overlap only while they all allow reads.
class Fence {
public:
  /// A fence allows everything at first. `complain` gives the message that ends a program which runs into it.
  /// The elements' `alignment` is taken for the size of the numbers in them.
  Fence(HostRange host, std::size_t alignment, std::function<std::string()> complain)
      : host_(host), number_size_(std::min<std::size_t>(alignment, 8)), complain_(std::move(complain)) {}
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() { allow(HostAccess::write); }

  /// Going to `none` poisons the edges, and leaving it gives them back what they held before.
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
  /// Goes from `write` to `read`, unless nothing could write the array anyway.
  void raise();
  [[nodiscard]] std::vector<std::byte> read_edges() const;

  HostRange host_;
  std::size_t number_size_;
  std::function<std::string()> complain_;
  HostAccess access_ = HostAccess::write;
  HostRange pages_;                   ///< The protected pages. If the system refuses, the whole array is an edge.
  std::vector<std::byte> expected_;   ///< What the edges should hold, end to end.
  std::vector<std::byte> unpoisoned_; ///< What they held before they were poisoned.
};

/// Protects an array that may be in pieces, with the methods of a `Fence`. Each costs a mapping and a comparison, so of
/// many pieces only some, evenly spread, get one.
class Fences {
public:
  Fences(std::span<const Atlas::Piece> pieces, std::size_t tail_padding, std::size_t alignment,
         const std::function<std::string()>& complain);

  void allow(HostAccess access);
  void refill(const std::function<void()>& fill) { refill_from(all_.begin(), fill); }
  [[nodiscard]] bool is_breached(bool thoroughly) const;

private:
  void refill_from(std::list<Fence>::iterator next, const std::function<void()>& fill);

  std::list<Fence> all_;
};

} // namespace ferry::runtime
