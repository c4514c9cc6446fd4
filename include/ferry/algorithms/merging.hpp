// Merges sorted runs stably, for `merge` and for each pass of a merge sort.
//
// The output is cut into *pieces*. One launch finds each piece's *split*: how many elements before it come from the
// first run. Another merges the pieces. If the comparison is no strict weak order, splits may contradict each other,
// and a merge would lose elements. It then records that it has *failed*, and later passes do nothing.
#pragma once

#include <ferry/algorithms/elementwise.hpp>
#include <ferry/algorithms/tile_merge.hpp>

#include <array>
#include <bit>

namespace ferry::detail {

/// Consecutive positions in an input.
struct Stretch {
  std::size_t begin, size;
};

/// Two inputs, whose runs one pass merges in pairs. In a sort, both are the same array.
template <class First, class Second> struct MergePass {
  [[nodiscard]] std::size_t size() const { return second_size + (second_start == 0 ? first_size : 0); }
  [[nodiscard]] std::size_t pieces() const { return pieces_of(size(), piece); }
  /// Returns how many elements of its pair of runs come before a piece.
  [[nodiscard]] std::size_t before(std::size_t number) const { return (number & (pieces_in_pair - 1)) * piece; }

  [[nodiscard]] std::array<Stretch, 2> runs_of(std::size_t number) const {
    const auto run_from = [&](std::size_t begin, std::size_t end) {
      return Stretch{begin, std::min(run_length, end - std::min(begin, end))};
    };
    const std::size_t start = (number * piece) - before(number);
    return {run_from(start, first_size), run_from(start + second_start, second_size)};
  }

  [[nodiscard]] First in_first(std::size_t at) const { return detail::advanced(first, within(at, first_size)); }
  [[nodiscard]] Second in_second(std::size_t at) const { return detail::advanced(second, within(at, second_size)); }

  First first;
  Second second;
  std::size_t first_size, second_size; ///< Neither is 0.
  std::size_t second_start;            ///< Where the second input's first run begins.
  std::size_t run_length, piece;
  std::size_t pieces_in_pair; ///< A power of two.
  std::uint64_t ordinal;      ///< Counts a sort's passes from 1.
};

/// What the launches of a merge or a sort tell each other.
struct MergeNotes {
  static constexpr std::uint64_t no_split = UINT64_MAX / 2;

  /// Returns the ordinal of the first pass that has failed, or 0.
  [[nodiscard]] std::uint64_t failed_pass() const { return __atomic_load_n(failure.data(), __ATOMIC_RELAXED); }

  void fail(std::uint64_t ordinal) const {
    if (failed_pass() == 0)
      __atomic_store_n(failure.data(), ordinal, __ATOMIC_RELAXED);
  }

  /// Returns the parts of the two runs that make up a piece, or nothing if its splits contradict each other.
  [[nodiscard]] Maybe<std::array<Stretch, 2>> parts_of(const auto& pass, std::size_t number) const {
    const auto [first, second] = pass.runs_of(number);
    const std::size_t before = pass.before(number);
    const std::size_t rest = first.size + second.size - before;
    const std::size_t size = std::min(rest, pass.piece);
    const std::size_t split = splits[number];
    const std::size_t next = splits[std::min(number + 1, splits.size() - 1)];
    const std::size_t taken = (rest > pass.piece ? next : first.size) - split;
    // No proof needs these numbers, and each would be slower for them.
    return {{Stretch{first.begin + split, undescribed(taken)},
             Stretch{second.begin + before - split, undescribed(size - taken)}},
            undescribed(split != no_split && taken <= size ? 1 : 0) != 0};
  }

  std::span<std::uint64_t> failure, splits;
};

/// A merge sort moves only such elements.
template <class T>
concept Mergeable = sizeof(T) <= 32;

/// The length of a piece on the CPU device. It is an odd power of two, so that sorting one ends in the other array.
inline constexpr std::size_t long_piece = 8192;

/// Merges on one thread, with no branch that depends on the data. It calls `write(k, element)` for each in turn.
void merge_serially(const auto& in_first, Stretch first, const auto& in_second, Stretch second, auto& less,
                    const auto& write) {
  std::size_t a = 0;
  std::size_t b = 0;
  while (a < first.size && b < second.size) {
    auto&& low = in_first(first.begin + a);
    auto&& high = in_second(second.begin + b);
    const bool takes_second = static_cast<bool>(less(high, low));
    if constexpr (std::is_same_v<decltype(low), decltype(high)>)
      write(a + b, takes_second ? high : low);
    else
      takes_second ? write(a + b, high) : write(a + b, low);
    a += takes_second ? 0 : 1;
    b += takes_second ? 1 : 0;
  }
  for (; a < first.size; ++a)
    write(a + b, in_first(first.begin + a));
  for (; b < second.size; ++b)
    write(a + b, in_second(second.begin + b));
}

namespace kernels {

template <class Pass, class Less> void find_splits(std::size_t number, Pass pass, Less& less, MergeNotes notes) {
  const auto [first, second] = pass.runs_of(number);
  notes.splits[number] =
      notes.failed_pass() != 0
          ? MergeNotes::no_split
          : detail::find_split(pass.before(number), first.size, second.size, [&](std::size_t a, std::size_t b) {
              return static_cast<bool>(less(*pass.in_second(second.begin + b), *pass.in_first(first.begin + a)));
            });
}

/// On a GPU each step of a search waits long for memory. So a few lanes share each search, and test a position each.
inline constexpr unsigned searchers = 8;

template <class Pass, class Less> void find_splits_together(Members team, Pass pass, Less& less, MergeNotes notes) {
  const std::size_t number = team.index() / searchers;
  const auto me = static_cast<unsigned>(team.rank());
  const auto [first, second] = pass.runs_of(number);
  const std::size_t count = pass.before(number);
  const bool searches = number < notes.splits.size() && notes.failed_pass() == 0;
  std::size_t low = count - std::min(count, second.size);
  std::size_t high = searches ? std::min(count, first.size) : low;
  for (std::size_t widest = pass.run_length; widest > 0; widest /= searchers + 1) {
    const std::size_t step = ((high - low) / (searchers + 1)) + 1;
    const std::size_t mine = low + (((me % searchers) + 1) * step) - 1;
    const bool is_below =
        mine < high && !less(*pass.in_second(second.begin + count - 1 - mine), *pass.in_first(first.begin + mine));
    const auto below = static_cast<unsigned>(
        std::countr_one(static_cast<std::uint8_t>(ballot(is_below) >> (me % lanes / searchers * searchers))));
    low += below * step;
    high = below < searchers ? std::min(high, low + step - 1) : high;
  }
  if (me % searchers == 0 && number < notes.splits.size())
    notes.splits[number] = searches ? low : MergeNotes::no_split;
}

template <class Pass, class Out, class Less>
void merge_piece(std::size_t number, Pass pass, Out output, Less& less, MergeNotes notes) {
  const auto [parts, is_sound] = notes.parts_of(pass, number);
  if (!is_sound)
    return notes.fail(pass.ordinal);
  const std::size_t begin = number * pass.piece;
  detail::merge_serially([&](std::size_t at) { return Value<decltype(pass.first)>(*pass.in_first(at)); }, parts[0],
                         [&](std::size_t at) { return Value<decltype(pass.second)>(*pass.in_second(at)); }, parts[1],
                         less,
                         [&](std::size_t k, const auto& element) {
                           if (const std::size_t at = begin + within(k, pass.piece); at < pass.size())
                             *detail::advanced(output, at) = element;
                         });
}

template <class T, class Pass, class Out, class Less>
void merge_tile(Members team, Pass pass, Out output, Less& less, MergeNotes notes) {
  const auto [parts, is_sound] = notes.parts_of(pass, team.id());
  if (!is_sound)
    return notes.fail(pass.ordinal);
  const auto middle = static_cast<unsigned>(parts[0].size);
  const auto size = static_cast<unsigned>(parts[0].size + parts[1].size);
  TileMerge<T> tile(static_cast<unsigned>(team.rank()), size);
  tile.load([&](unsigned at) {
    return at < middle ? T(*pass.in_first(parts[0].begin + at)) : T(*pass.in_second(parts[1].begin + (at - middle)));
  });
  tile.merge(less, 0, middle, size);
  tile.store(output, team.id() * tile.tile, pass.size());
  if (tile.has_failed())
    notes.fail(pass.ordinal);
}

} // namespace kernels

/// On a GPU, teams merge the elements of these iterators.
template <class First, class Second>
concept MergedByTeams = std::is_same_v<Value<First>, Value<Second>> && Mergeable<Value<First>>;

template <class First, class Second> std::size_t piece_length(const auto& caller) {
  constexpr std::size_t for_one_gpu_thread = 16;
  if (!caller.is_on_gpu())
    return long_piece;
  return MergedByTeams<First, Second> ? TileMerge<Value<First>>::tile : for_one_gpu_thread;
}

template <class First, class Second, class Out, class Less>
void run_merge_pass(const auto& caller, const MergePass<First, Second>& pass, Out output, Less& less,
                    MergeNotes notes) {
  using Pass = MergePass<First, Second>;
  caller.template choose<MergedByTeams<First, Second>>(
      [&](const auto& on) {
        on.template launch<kernels::find_splits_together<Pass, Less>>(
            pieces_of(pass.pieces() * kernels::searchers, members), pass, less, notes);
        on.template launch<kernels::merge_tile<Value<First>, Pass, Out, Less>>(pass.pieces(), pass, output, less,
                                                                               notes);
      },
      [&](const auto& on) {
        on.template launch<kernels::find_splits<Pass, Less>>(pass.pieces(), pass, less, notes);
        on.template launch<kernels::merge_piece<Pass, Out, Less>>(pass.pieces(), pass, output, less, notes);
      });
}

/// The notes for that many pieces take one cell more.
inline MergeNotes notes_in(std::span<std::uint64_t> cells) { return {cells.first(1), cells.subspan(1)}; }

namespace algorithms {

template <Copying First, Copying Second, Receives<Value<First>> Out, Takes<Second, First> Less = std::less<>>
  requires Receives<Out, Value<Second>>
Out merge(const auto& caller, First first, First first_end, Second second, Second second_end, Out output,
          Less less = {}) {
  const auto a = detail::unwrapped(first);
  const auto b = detail::unwrapped(second);
  const auto to = detail::unwrapped(output);
  const std::size_t a_size = detail::length(caller, first, first_end);
  const std::size_t b_size = detail::length(caller, second, second_end);
  const std::size_t size = a_size + b_size;
  detail::require_apart(caller, a, a_size, to, size);
  detail::require_apart(caller, b, b_size, to, size);
  if (a_size == 0 || b_size == 0) {
    detail::copy_elements(caller, a, a_size, to);
    detail::copy_elements(caller, b, b_size, to);
    return detail::advanced(output, size);
  }
  const std::size_t piece = detail::piece_length<First, Second>(caller);
  const MergePass<Unwrapped<First>, Unwrapped<Second>> pass{a, b, a_size, b_size, 0, size, piece, std::bit_ceil(size),
                                                            1};
  Buffer<std::uint64_t> cells = caller.zeros(pass.pieces() + 1);
  detail::run_merge_pass(caller, pass, to, less, notes_in(cells));
  std::uint64_t failed_pass = 0;
  cells.copy_to({&failed_pass, 1}, 0, caller.place());
  if (failed_pass != 0)
    caller.refuse("the inputs of this merge are not sorted by its comparison");
  return detail::advanced(output, size);
}

} // namespace algorithms
} // namespace ferry::detail
