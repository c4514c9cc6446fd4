// Gives each warp of a team consecutive rows of a tile, so that its ballots keep the elements' order.
#pragma once

#include <ferry/detail/relay.hpp>

namespace ferry::detail {

/// Counts the votes of the lanes below the caller's.
inline unsigned count_below(std::uint32_t votes, unsigned lane) {
  return static_cast<unsigned>(__builtin_popcount(votes & ((1U << lane) - 1)));
}

/// One member's elements of a tile, in which each warp has `Rows` consecutive rows of one element for each lane.
template <unsigned Rows> class Column {
public:
  static constexpr unsigned tile = Rows * members;

  Column(unsigned me, std::size_t number, std::size_t size)
      : first_(number * tile), size_(size), top_((me / lanes * lanes * Rows) + (me % lanes)) {}

  /// Returns the tile's position in the whole range.
  [[nodiscard]] std::size_t first() const { return first_; }
  /// Returns the number of elements in the tile.
  [[nodiscard]] unsigned length() const { return static_cast<unsigned>(std::min<std::size_t>(size_ - first_, tile)); }
  [[nodiscard]] bool is_whole() const { return first_ + tile <= size_; }
  /// Returns the position within the tile.
  [[nodiscard]] unsigned place(unsigned row) const { return top_ + (row * lanes); }

  /// Calls `work(row, position, is_there)`. A place past the range's end gets the last position, so that loads need no
  /// branch, and all start before the first result is needed. Only the last tile pays for that.
  void for_rows(const auto& work) const {
    if (is_whole())
      unrolled<Rows>([&](unsigned row) { work(row, first_ + top_ + (std::size_t{row} * lanes), true); });
    else
      unrolled<Rows>([&](unsigned row) { work(row, std::min(first_ + place(row), size_ - 1), place(row) < length()); });
  }

private:
  std::size_t first_, size_;
  unsigned top_;
};

} // namespace ferry::detail
