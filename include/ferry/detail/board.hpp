// A board in device memory, on which the teams of one launch post values for each other while they run.
#pragma once

#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/intrinsics.hpp>

#include <array>
#include <span>

namespace ferry::detail {

/// Numbers the teams in the order in which they start, by the last of the cells. A team may wait only for those with
/// lower tickets, since the others may not start until it has ended. This is a collective.
std::size_t take_ticket(const auto& team, std::span<std::uint64_t> cells) {
  auto* const ticket = shared_array<std::uint64_t, 1>();
  barrier();
  if (team.rank() == 0)
    *ticket = cells.empty() ? 0 : __atomic_fetch_add(&cells.back(), 1, __ATOMIC_RELAXED);
  barrier();
  return permuted(*ticket, team.id());
}

/// Says whether a team should go on waiting for another. After a fault, what it waits for may never come.
inline bool is_worth_waiting(unsigned tries) {
  constexpr unsigned patience = 16;
  return tries % patience != 0 || !has_faulted();
}

/// Has a counter of tickets, and slots that each take one value. All its cells must be zero when the launch starts.
///
/// A cell holds one word of a value together with a mark that it is there, so a value of any size needs no fence.
template <class T> struct Board {
  /// The cells in a slot. Each slot has whole sectors of a GPU's cache, since waiting on a shared one is slow.
  static constexpr std::size_t pitch = (Words<T>::count + 3) / 4 * 4;
  static constexpr std::uint64_t posted = std::uint64_t{1} << 32;

  /// The counter is the last cell, a cache line away from the slots. A lone team needs no board.
  static std::size_t cells_for(std::size_t teams) { return teams == 1 ? 0 : (teams * pitch) + 16; }

  void post(std::size_t slot, const T& value) const {
    const auto words = Words<T>::of(value);
#pragma unroll
    for (std::size_t k = 0; k < words.size(); ++k)
      if (const std::size_t at = (slot * pitch) + k; at < cells.size())
        __atomic_store_n(&cells[at], posted | words[k], __ATOMIC_RELAXED);
  }

  /// Waits for a slot's value. After a fault it may return `otherwise`.
  [[nodiscard]] T await(std::size_t slot, const T& otherwise) const {
    for (unsigned tries = 1; is_worth_waiting(tries); ++tries) {
      std::array<std::uint32_t, Words<T>::count> words{};
      std::uint64_t marks = posted;
#pragma unroll
      for (std::size_t k = 0; k < words.size(); ++k) {
        const std::size_t at = (slot * pitch) + k;
        const std::uint64_t cell = at < cells.size() ? __atomic_load_n(&cells[at], __ATOMIC_RELAXED) : 0;
        words[k] = static_cast<std::uint32_t>(cell);
        marks &= cell;
      }
      if (marks != 0)
        return Words<T>::gather(otherwise, [&](std::size_t k) { return words[k]; });
    }
    return otherwise;
  }

  /// Each access tests its position, which spares it a check that could fault.
  std::span<std::uint64_t> cells;
};

} // namespace ferry::detail
