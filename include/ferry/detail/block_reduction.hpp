// Combines the partial results that a reduction's threads hold: first within each warp, then within each block, and
// last across the blocks. The order depends only on the grid, so the same device and shape always give the same bits.
#pragma once

#include <ferry/detail/intrinsics.hpp>
#include <ferry/detail/standard.hpp>

#include <array>

namespace ferry::detail {

/// Splits a value into 32-bit words and joins them again, because threads can exchange only such words.
template <class T> struct Words {
  static constexpr std::size_t count = (sizeof(T) + 3) / 4;

  static std::array<std::uint32_t, count> of(const T& value) {
    std::array<std::uint32_t, count> words{};
    __builtin_memcpy(words.data(), static_cast<const void*>(std::addressof(value)), sizeof(T));
    return words;
  }

  /// Overwrites `value` with `word(0)`, `word(1)` and so on.
  static T gather(T value, const auto& word) {
    std::array<std::uint32_t, count> words{};
    if constexpr (count == 1) // The proof would leave the check of this subscript in the kernel.
      words[0] = word(0);
    else
      for (std::size_t k = 0; k < count; ++k)
        words[k] = word(k);
    __builtin_memcpy(static_cast<void*>(std::addressof(value)), words.data(), sizeof(T));
    return value;
  }
};

/// Returns the `value` of another lane in the warp. `lane` is taken modulo the warp's size.
template <class T> T from_lane(const T& value, std::uint32_t lane) {
  const auto mine = Words<T>::of(value);
  return Words<T>::gather(value, [&](std::size_t k) { return shuffle(mine[k], lane); });
}

/// Combines the values of a warp's first `count` lanes. Only lane 0 gets the result.
template <class Reducer, class T>
T across_warp(const Reducer& reducer, T value, std::uint32_t lane, std::uint32_t count) {
  for (auto distance = static_cast<std::uint32_t>(grid_fact(GridFact::lanes) / 2); distance > 0; distance /= 2) {
    const bool has_partner = lane + distance < count;
    const T other = from_lane(value, has_partner ? lane + distance : lane);
    if (has_partner)
      value = reducer.combine(value, other);
  }
  return value;
}

/// Combines the values of all threads in the block. Only thread 0 gets the result.
template <class Reducer, class T> T across_block(const Reducer& reducer, T value) {
  constexpr std::size_t max_warps = 32;
  const auto lanes = static_cast<std::uint32_t>(grid_fact(GridFact::lanes));
  const auto thread = static_cast<std::uint32_t>(grid_fact(GridFact::thread));
  const auto threads = static_cast<std::uint32_t>(grid_fact(GridFact::threads));
  const std::uint32_t lane = thread % lanes;
  value = detail::across_warp(reducer, value, lane, std::min(lanes, threads - (thread - lane)));
  if (threads <= lanes)
    return value;

  T* const of_warps = shared_array<T, max_warps>();
  barrier();
  if (lane == 0)
    of_warps[thread / lanes] = value;
  barrier();
  const std::uint32_t warps = (threads + lanes - 1) / lanes;
  return thread < lanes ? detail::across_warp(reducer, of_warps[std::min(lane, warps - 1)], lane, warps) : value;
}

/// Returns where a word of a block's result is stored. Word 0 of every block comes first, then word 1 of every block,
/// and so on.
inline std::uint64_t partial_position(std::size_t word, std::uint64_t block) {
  return (word * grid_fact(GridFact::blocks)) + block;
}

/// Combines the block's values, and stores the result for the block that finishes last.
template <class Reducer, class T>
void store_block_result(const T& mine, std::size_t first_word, const Reducer& reducer = {}) {
  const auto words = Words<T>::of(detail::across_block(reducer, mine));
  if (grid_fact(GridFact::thread) == 0)
    for (std::size_t k = 0; k < words.size(); ++k)
      store_partial(partial_position(first_word + k, grid_fact(GridFact::block)), words[k]);
}

/// Returns true in every thread of exactly one block: the one that gets here after all others have stored their
/// results.
inline bool finishes_last() {
  bool* const answer = shared_array<bool, 1>();
  if (grid_fact(GridFact::thread) == 0)
    *answer = is_last_block();
  barrier();
  return *answer;
}

/// Combines the stored results of all blocks into `target`. The block that finishes last calls this.
template <class Reducer, class T>
void combine_block_results(T& target, std::size_t first_word, const Reducer& reducer = {}) {
  using Partial = Reducer::Partial;
  Partial total = reducer.start(target);
  for (std::uint64_t block = grid_fact(GridFact::thread); block < grid_fact(GridFact::blocks);
       block += grid_fact(GridFact::threads))
    total = reducer.combine(total, Words<Partial>::gather(total, [&](std::size_t k) {
                              return load_partial(partial_position(first_word + k, block));
                            }));
  total = detail::across_block(reducer, total);
  if (grid_fact(GridFact::thread) == 0)
    reducer.finish(target, total);
}

} // namespace ferry::detail
