// Merges sorted runs stably, and sorts by doing that again and again.
//
// The output is cut into *pieces*. One launch finds each piece's *split*: how many elements before it come from the
// first run. Another merges the pieces. If the comparison is no strict weak order, splits may contradict each other,
// and a merge would lose elements. It then records that it has *failed*, and later passes do nothing.
#pragma once

#include <ferry/algorithms/elementwise.hpp>
#include <ferry/detail/relay.hpp>
#include <ferry/region.hpp>

#include <array>
#include <bit>

namespace ferry::detail {

/// Returns how many of the first `count` merged elements come from the first run. `is_second_less(a, b)` compares the
/// second run's element `b` with the first run's element `a`.
template <class Size> Size find_split(Size count, Size first_size, Size second_size, const auto& is_second_less) {
  Size low = count - std::min(count, second_size);
  Size high = std::min(count, first_size);
  while (low < high) {
    const Size middle = (low + high) / 2;
    const bool is_less = is_second_less(middle, count - 1 - middle);
    high = is_less ? middle : high;
    low = is_less ? low : middle + 1;
  }
  return low;
}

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

/// The merges of a team, in shared memory. Each member keeps a few consecutive elements of the result.
template <class T> class TileMerge {
public:
  /// An odd length puts the members' elements in different memory banks.
  static constexpr unsigned run = std::clamp<unsigned>(68 / sizeof(T), 2, 17) | 1;
  static constexpr unsigned tile = run * members;

  TileMerge(unsigned me, unsigned size) : me_(me), size_(size) {}

  /// Fills the tile with `element(position)`.
  void load(const auto& element) {
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned row) { mine[row] = element(std::min((row * members) + me_, size_ - 1)); });
    unrolled<run>([&](unsigned row) { staged_[(row * members) + me_] = mine[row]; });
    barrier();
  }

  /// Sorts each member's own elements, by exchanges of neighbours.
  void sort_runs(auto& less) {
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned k) { mine[k] = staged_[(me_ * run) + k]; });
    const auto exchange = [&](unsigned k) {
      T low = mine[k];
      T high = mine[k + 1];
      const bool is_reversed = (me_ * run) + k + 1 < size_ && less(high, low);
      mine[k] = is_reversed ? high : low;
      mine[k + 1] = is_reversed ? low : high;
    };
#pragma nounroll // Hundreds of copies of the comparison would take minutes to compile.
    for (unsigned round = 0; round < run; round += 2) {
      unrolled<run / 2>([&](unsigned pair) { exchange(2 * pair); });
      unrolled<run / 2>([&](unsigned pair) { exchange((2 * pair) + 1); });
    }
    stage(mine);
  }

  /// Merges the two runs that lie between those positions, and in which the member's own elements fall.
  void merge(auto& less, unsigned begin, unsigned middle, unsigned end) {
    const unsigned count = std::min(me_ * run, end) - begin;
    const unsigned split = detail::find_split(count, middle - begin, end - middle, [&](unsigned a, unsigned b) {
      T first = at(begin + a);
      T second = at(middle + b);
      return static_cast<bool>(less(second, first));
    });
    unsigned a = begin + split;
    unsigned b = middle + count - split;
    starts_[me_] = a;
    T first = at(a);
    T second = at(b);
    auto mine = blank<Run>();
    unrolled<run>([&](unsigned k) {
      const bool takes_second = b < end && (a >= middle || less(second, first));
      mine[k] = takes_second ? second : first;
      a += takes_second ? 0 : 1;
      b += takes_second ? 1 : 0;
      const T next = at(takes_second ? b : a);
      first = takes_second ? first : next;
      second = takes_second ? next : second;
    });
    barrier();
    has_failed_ |= (me_ + 1) * run < end && a != starts_[(me_ + 1) % members];
    stage(mine);
  }

  /// Writes the tile to the output from position `first` on.
  void store(const auto& output, std::size_t first, std::size_t size) const {
    unrolled<run>([&](std::size_t row) {
      if (const std::size_t at = first + (row * members) + me_; at < size)
        *detail::advanced(output, at) = staged_[(row * members) + me_];
    });
  }

  /// Says whether this member has met a contradiction.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

private:
  /// No member has this type. The proof would lose track of the other members, as it does of an array's elements.
  using Run = std::array<T, run>;

  [[nodiscard]] T at(unsigned position) const { return staged_[within(position, tile)]; }

  void stage(const Run& mine) {
    unrolled<run>([&](unsigned k) { staged_[(me_ * run) + k] = mine[k]; });
    barrier();
  }

  unsigned me_, size_;
  bool has_failed_ = false;
  T* staged_ = shared_array<T, tile>();
  unsigned* starts_ = shared_array<unsigned, members>();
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

template <class T, class Less>
void sort_tile(Members team, const T* elements, T* sorted, std::size_t size, Less& less, MergeNotes notes) {
  constexpr unsigned run = TileMerge<T>::run;
  const auto me = static_cast<unsigned>(team.rank());
  const std::size_t first = team.id() * TileMerge<T>::tile;
  const auto filled = static_cast<unsigned>(std::min<std::size_t>(size - first, TileMerge<T>::tile));
  TileMerge<T> tile(me, filled);
  tile.load([&](unsigned at) { return elements[first + at]; });
  tile.sort_runs(less);
#pragma nounroll
  for (unsigned half = 1; half < members; half *= 2) {
    const unsigned leader = me & ~((2 * half) - 1);
    tile.merge(less, std::min(leader * run, filled), std::min((leader + half) * run, filled),
               std::min((leader + (2 * half)) * run, filled));
  }
  tile.store(sorted, first, size);
  if (tile.has_failed())
    notes.fail(1);
}

/// This cannot fail, so it may overwrite its input.
template <class T, class Less>
void sort_piece(std::size_t number, T* elements, T* sorted, std::size_t size, Less& less) {
  const std::size_t begin = number * long_piece;
  const std::size_t filled = std::min(size - begin, long_piece);
  const auto pass = [&](T* from, T* to, std::size_t length) {
    const auto element = [&](std::size_t at) { return ferry::unchecked(from[within(begin + at, size)]); };
    for (std::size_t start = 0; start < filled; start += 2 * length) {
      const std::size_t middle = std::min(start + length, filled);
      detail::merge_serially(
          element, {start, middle - start}, element, {middle, std::min(length, filled - middle)}, less,
          [&](std::size_t k, const T& value) { ferry::unchecked(to[within(begin + start + k, size)]) = value; });
    }
  };
  for (std::size_t length = 1; length < long_piece; length *= 4) {
    pass(elements, sorted, length);
    if (2 * length < long_piece)
      pass(sorted, elements, 2 * length);
  }
}

/// Copies one piece back, if the last pass that has not failed has written the spare array.
template <class T>
void bring_back(std::size_t number, const T* spare, T* elements, std::size_t size, std::uint64_t passes,
                std::span<const std::uint64_t> failure) {
  if ((failure[0] != 0 ? failure[0] - 1 : passes) % 2 != 0)
    for (std::size_t at = number * long_piece; at < std::min((number + 1) * long_piece, size); ++at)
      elements[at] = spare[at];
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

/// Whatever the comparison does, each element is in the result once.
template <Mergeable T, class Less> void merge_sort(const auto& caller, T* elements, std::size_t size, Less& less) {
  if (size < 2)
    return;
  const std::size_t piece = detail::piece_length<T*, T*>(caller);
  const std::size_t pieces = pieces_of(size, piece);
  Buffer<T> spare = caller.template scratch<T>(size);
  Buffer<std::uint64_t> cells = caller.zeros(pieces + 1);
  const MergeNotes notes = notes_in(cells);
  caller.choose(
      [&](const auto& on) {
        on.template launch<kernels::sort_tile<T, Less>>(pieces, elements, spare.data(), size, less, notes);
      },
      [&](const auto& on) {
        on.template launch<kernels::sort_piece<T, Less>>(pieces, elements, spare.data(), size, less);
      });

  std::uint64_t passes = 1;
  for (std::size_t in_run = 1; in_run < pieces; in_run *= 2) {
    const bool ends_in_spare = ++passes % 2 != 0;
    T* const from = ends_in_spare ? elements : spare.data();
    const MergePass<T*, T*> pass{from, from, size, size, in_run * piece, in_run * piece, piece, 2 * in_run, passes};
    detail::run_merge_pass(caller, pass, ends_in_spare ? spare.data() : elements, less, notes);
  }
  caller.template launch<kernels::bring_back<T>>(pieces_of(size, long_piece), spare.data(), elements, size, passes,
                                                 notes.failure);
}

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
