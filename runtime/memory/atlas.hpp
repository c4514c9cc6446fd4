// Many separate ranges of the host's memory, laid end to end.
#pragma once

#include "core/large_vector.hpp"
#include "core/range_set.hpp"

#include <ferry/abi/lazy.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace ferry::runtime {

/// Each range is a *piece*, and has an offset. A `HostRange` that is called *packed* is a range of those offsets.
class Atlas {
public:
  struct Piece {
    HostRange host;
    std::uint64_t offset = 0;

    [[nodiscard]] HostRange packed(HostRange part) const {
      return {.begin = offset + (part.begin - host.begin), .end = offset + (part.end - host.begin)};
    }
  };

  Atlas() = default;
  /// The pieces are disjoint, and in the order of their addresses. `by_offset` lists them in the order of their
  /// offsets, unless that is the same.
  Atlas(std::vector<Piece> pieces, std::vector<std::uint32_t> by_offset);

  /// Lays out ranges in their own order, and joins those that overlap. None may be empty. Each keeps its distance from
  /// a multiple of `alignment`.
  static Atlas of(std::span<const HostRange> ranges, std::uint64_t alignment = 1);

  [[nodiscard]] std::span<const Piece> pieces() const { return pieces_; }
  [[nodiscard]] HostRange hull() const { return hull_; }
  /// The packed range that all pieces lie in.
  [[nodiscard]] HostRange extent() const { return {.end = bytes_}; }
  /// The bytes in the pieces that have not been erased.
  [[nodiscard]] std::uint64_t live_bytes() const { return live_bytes_; }

  /// Returns the pieces that overlap a range, with any erased ones between them.
  [[nodiscard]] std::span<const Piece> overlapping(HostRange host) const;
  [[nodiscard]] const Piece* around(HostRange host) const;
  /// Whether some of the range is in a piece, at an offset that is in the set. A null set stands for all offsets.
  [[nodiscard]] bool meets(HostRange host, const RangeSet* among) const;
  /// Returns the least packed range that holds all such offsets.
  [[nodiscard]] HostRange packed_hull(HostRange host, const RangeSet* among) const;
  /// Returns a range around `host` that meets none of them. `host` itself must meet none.
  [[nodiscard]] HostRange gap_around(HostRange host, const RangeSet* among) const;

  /// Calls `visit(number, host, offset)` for each part of a piece in a packed range. Pieces are numbered by offset.
  void for_each_in(HostRange packed, const auto& visit) const {
    for (std::size_t number = first_ending_after(packed.begin); number < pieces_.size(); ++number) {
      const Piece& piece = numbered(number);
      if (number + (2 * look_ahead) < pieces_.size()) {
        __builtin_prefetch(&numbered(number + (2 * look_ahead)));
        __builtin_prefetch(numbered(number + look_ahead).host.data());
      }
      if (piece.offset >= packed.end)
        return;
      if (const HostRange part = piece.packed(piece.host).within(packed); part.begin < part.end)
        visit(number,
              HostRange{.begin = piece.host.begin + (part.begin - piece.offset),
                        .end = piece.host.begin + (part.end - piece.offset)},
              part.begin);
    }
  }

  /// Leaves the piece empty.
  void erase(const Piece& piece);

private:
  [[nodiscard]] const Piece& numbered(std::size_t number) const {
    return pieces_[by_offset_.empty() ? number : by_offset_[number]];
  }
  [[nodiscard]] std::size_t first_ending_after(std::uint64_t offset) const;

  std::vector<Piece> pieces_;
  std::vector<std::uint32_t> by_offset_;
  HostRange hull_;
  std::uint64_t bytes_ = 0, live_bytes_ = 0;
};

/// Returns the positions of some addresses, which are not all the same, in the order of those.
std::vector<std::uint32_t> order_of(std::vector<std::uint64_t> items);

/// Returns the numbers below `count` in the order of their keys, or nothing if that is their own order.
std::vector<std::uint32_t> order_by(std::size_t count, const auto& key_of) {
  std::size_t rising = 1;
  while (rising < count && key_of(rising - 1) <= key_of(rising))
    ++rising;
  if (rising >= count)
    return {};
  std::vector<std::uint64_t> keys = large_vector<std::uint64_t>(count);
  for (std::size_t k = 0; k < count; ++k)
    keys.push_back(key_of(k));
  return order_of(std::move(keys));
}

/// Counts how often some data on a device has been in the host's way since a launch last used it.
struct Friction {
  /// Widens a range that is to move. The first few get a page each. More suggest a sweep, in which the latency of small
  /// copies would add up, so the margin then doubles each time.
  static HostRange with_margin(HostRange range, unsigned moves) {
    constexpr unsigned page_bits = 12;
    const std::uintptr_t mask =
        (std::uintptr_t{1} << std::min(page_bits + (moves - std::min(moves, few_moves)), 40U)) - 1;
    return {.begin = range.begin & ~mask, .end = (range.end + mask) & ~mask};
  }

  /// Notes that a window has been moved to a gap beside the data. Returns whether that has now cost more than copying
  /// so many bytes would. A small copy takes as long as moving 64 windows, and each further KiB as long as one.
  bool is_worse_than_copying(std::uint64_t bytes) { return ++blame > 64 + (bytes >> 10); }

  static constexpr unsigned few_moves = 16;
  unsigned touches = 0; ///< How many of the host's touches it has obstructed.
  unsigned blame = 0, disposals = 0;
};

} // namespace ferry::runtime
