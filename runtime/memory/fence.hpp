// The backstop for staged data, against code that the plugin has not guarded.
//
// An array's whole pages are protected, so a forbidden access there ends the program with a message. Its two ends, the
// *edges*, share pages with other data, and cannot be protected. Instead they are compared with what they should hold,
// which shows a write, and filled with poison while they are stale, which spoils a read.
#pragma once

#include "memory/atlas.hpp"

#include <functional>
#include <string>
#include <vector>

namespace ferry::runtime {

/// What the host may do with staged data.
enum class HostAccess : std::uint8_t { none, read, write };

/// Protects one staged array, which may be in pieces that each have their edges. Fences may overlap only while they all
/// allow reads.
class Fence {
public:
  /// A fence allows everything at first. `complain` gives the message that ends a program which runs into it.
  /// The elements' `alignment` is taken for the size of the numbers in them. It leaves out the last `tail_padding`
  /// bytes of each piece.
  Fence(std::span<const Atlas::Piece> pieces, std::size_t tail_padding, std::size_t alignment,
        std::function<std::string()> complain)
      : pieces_(pieces), tail_padding_(tail_padding), number_size_(std::min<std::size_t>(alignment, 8)),
        complain_(std::move(complain)) {}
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
  /// Goes from `write` to `read`, unless nothing could write the array anyway.
  void raise();
  [[nodiscard]] std::vector<std::byte> read_edges() const;

  std::span<const Atlas::Piece> pieces_;
  std::size_t tail_padding_;
  std::size_t number_size_;
  std::function<std::string()> complain_;
  HostAccess access_ = HostAccess::write;
  std::vector<HostRange> pages_; ///< The protected pages. If the system refuses, the whole piece is an edge.
  std::vector<HostRange> edges_;
  std::vector<std::byte> expected_;   ///< What the edges should hold, end to end.
  std::vector<std::byte> unpoisoned_; ///< What they held before they were poisoned.
};

} // namespace ferry::runtime
