// What the plugin adds to a kernel whose indices share what they write (see lib/Writes).
#pragma once

#include <ferry/abi/kernel.hpp>
#include <ferry/detail/block_reduction.hpp>
#include <ferry/device_library/services.hpp>
#include <utility>

namespace ferry::detail {

/// Reduces one number, whose bits are in a word. The target starts as the operation's identity.
struct WordReducer {
  using Partial = std::uint64_t;

  static Partial start(const Partial& identity) { return identity; }
  static Partial combine(Partial a, Partial b) { return combine_words(a, b); }
  static void finish(Partial& target, Partial total) { target = total; }
};

/// Finds the candidate with the least rank and, among those, the least turn. Where there is none, both are all ones.
struct ChoiceReducer {
  struct Partial {
    std::uint64_t rank, turn, word;
  };

  static Partial start(const Partial& /*target*/) { return {.rank = UINT64_MAX, .turn = UINT64_MAX, .word = 0}; }
  static Partial combine(Partial a, Partial b) {
    const bool second_wins = a.rank == b.rank ? b.turn < a.turn : b.rank < a.rank;
    return second_wins ? b : a;
  }
  static void finish(Partial& target, Partial total) { target = total; }
};

} // namespace ferry::detail

namespace ferry::device_library {

/// The end of a thread's function, for a kernel that has no reduction among its parameters.
inline void finish_reductions() {
  detail::reserve_partials(0);
  if (detail::finishes_last())
    detail::concluding();
}

inline void contribute_word(std::uint64_t mine, std::uint64_t first_word) {
  detail::store_block_result<detail::WordReducer>(mine, first_word);
}

/// Returns the total in one thread, and the identity in the others.
inline std::uint64_t conclude_word(std::uint64_t identity, std::uint64_t first_word) {
  detail::combine_block_results<detail::WordReducer>(identity, first_word);
  return identity;
}

inline void contribute_choices(const detail::ChoiceReducer::Partial* mine, std::uint64_t count,
                               std::uint64_t first_word) {
  for (std::uint64_t k = 0; k < count; ++k)
    detail::store_block_result<detail::ChoiceReducer>(mine[k], first_word + (k * sizeof *mine / 4));
}

/// Stores the winners in one thread, and no candidate in the others.
inline void conclude_choices(detail::ChoiceReducer::Partial* best, std::uint64_t count, std::uint64_t first_word) {
  for (std::uint64_t k = 0; k < count; ++k) {
    best[k] = detail::ChoiceReducer::start({});
    detail::combine_block_results<detail::ChoiceReducer>(best[k], first_word + (k * sizeof *best / 4));
  }
}

namespace trusted {

/// See `abi::runs_if_cleared`.
inline bool is_cleared(const abi::InspectedLeaf* leaves, std::uint64_t count) {
  for (std::uint64_t number = 0; number < count; ++number)
    if (leaves[number].collision != UINT64_MAX) {
      record_fault(abi::collision_site, static_cast<std::int64_t>(number),
                   static_cast<std::int64_t>(leaves[number].collision));
      return false;
    }
  return true;
}

/// Whether an inspector may load those bytes of a leaf. If not, the kernel does not load them either.
inline bool is_readable(const abi::InspectedLeaf* leaves, std::uint64_t number, std::int64_t offset,
                        std::int64_t size) {
  return offset >= leaves[number].read_begin && offset <= leaves[number].read_end - size;
}

/// Does one pass's work for one access of the index at that place in the serial order.
inline void inspect_access(abi::InspectedLeaf* leaves, std::uint64_t number, std::int64_t offset, std::int64_t size,
                           std::uint64_t writes, std::uint64_t step, std::uint64_t place) {
  abi::InspectedLeaf& leaf = leaves[number];
  const std::uint64_t pass = step & ~abi::inspects_exactly;
  if (offset >= leaf.marked_end || size <= 0 || (pass == abi::marks_writes && writes == 0))
    return;
  const std::int64_t begin = std::max(offset, leaf.marked_begin) - leaf.marked_begin;
  // A row may start far before the array and end far after it.
  const std::uint64_t room = static_cast<std::uint64_t>(leaf.marked_end) - static_cast<std::uint64_t>(offset);
  const std::int64_t last = std::cmp_less(size, room) ? offset + size : leaf.marked_end;
  const std::int64_t end = std::max(last, leaf.marked_begin) - leaf.marked_begin;
  for (std::int64_t unit = begin >> leaf.unit_shift; begin < end && unit <= (end - 1) >> leaf.unit_shift; ++unit) {
    std::uint32_t* const mark = leaf.marks + unit;
    if (pass == abi::clears_marks)
      __atomic_store_n(mark, UINT32_MAX, __ATOMIC_RELAXED);
    else if (pass == abi::marks_writes)
      __atomic_fetch_min(mark, static_cast<std::uint32_t>(place), __ATOMIC_RELAXED);
    else if (*mark != UINT32_MAX && *mark != place)
      __atomic_fetch_min(&leaf.collision, (place << 32) | *mark, __ATOMIC_RELAXED);
  }
}

} // namespace trusted
} // namespace ferry::device_library
