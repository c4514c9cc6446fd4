// The algorithms that keep some of a range's elements, in their order.
#pragma once

#include <ferry/algorithms/column.hpp>
#include <ferry/algorithms/elementwise.hpp>
#include <ferry/region.hpp>

#include <array>

namespace ferry::detail {

/// Keeps the elements for which a test gives the wanted answer.
template <class Test> class Passes {
public:
  Passes(Test& test, bool wanted) : test_(test), wanted_(wanted) {}
  bool operator()(const auto& input, std::size_t at) const {
    return static_cast<bool>(test_(*detail::advanced(input, at))) == wanted_;
  }

private:
  Test& test_;
  bool wanted_;
};

/// Keeps the first of each run of equal elements.
template <class Equal> class StartsRun {
public:
  explicit StartsRun(Equal& are_equal) : are_equal_(are_equal) {}
  bool operator()(const auto& input, std::size_t at) const {
    return at == 0 || !are_equal_(*detail::advanced(input, at - 1), *detail::advanced(input, at));
  }

private:
  Equal& are_equal_;
};

/// Writes the elements that `Keeps` picks to the start of the output. If it `WritesRest`, the others go to the output's
/// end, in reverse order. The output's iterator must give references.
template <class In, class Out, class Keeps, bool WritesRest> class Selection {
  using T = Value<In>;
  /// A team keeps small elements in shared memory, and for large ones their places in its tile.
  static constexpr bool holds_values = sizeof(T) <= 32;
  using Held = std::conditional_t<holds_values, T, unsigned>;
  static constexpr unsigned rows = holds_values ? std::min<unsigned>(128 / sizeof(T), 32) : 4;

public:
  /// Returns how many were picked.
  static std::size_t run(const auto& caller, In input, std::size_t size, Out output, Keeps keeps) {
    if (size == 0)
      return 0;
    std::size_t count = 0;
    caller.choose([&](const auto& on) { by_teams(on, input, size, output, keeps, count); },
                  [&](const auto& on) { by_shares(on, input, size, output, keeps, count); });
    return count;
  }

private:
  static void by_teams(const auto& caller, In input, std::size_t size, Out output, Keeps& keeps, std::size_t& count) {
    const std::size_t tiles = pieces_of(size, Column<rows>::tile);
    Buffer<std::uint64_t> cells = caller.zeros(Board<std::size_t>::cells_for(tiles));
    caller.template launch<select_tile>(tiles, input, output, size, keeps, Board<std::size_t>{cells}, count);
  }

  static void by_shares(const auto& caller, In input, std::size_t size, Out output, Keeps& keeps, std::size_t& count) {
    const Shares shares(size, false);
    Buffer<bool> verdicts = caller.template scratch<bool>(size);
    Buffer<std::size_t> counts = caller.template scratch<std::size_t>(shares.count());
    caller.template launch<test_share>(shares.count(), input, shares, keeps, verdicts, counts);
    caller.template launch<select_share>(shares.count(), input, output, shares, verdicts, counts, count);
  }

  /// Writes an element that follows `earlier` others of its kind.
  static void put(const Out& output, std::size_t size, bool is_kept, std::size_t earlier, auto&& value) {
    if (earlier = undescribed(earlier); earlier < size)
      ferry::unchecked(*detail::advanced(output, is_kept ? earlier : size - 1 - earlier)) = value;
  }

  static void test_share(std::size_t share, In input, Shares shares, Keeps& keeps, std::span<bool> verdicts,
                         std::span<std::size_t> counts) {
    std::size_t picked = 0;
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at)
      picked += (verdicts[at] = keeps(input, at)) ? 1 : 0;
    counts[share] = picked;
  }

  static void select_share(std::size_t share, In input, Out output, Shares shares, std::span<const bool> verdicts,
                           std::span<const std::size_t> counts, std::size_t& count) {
    std::size_t picked = 0;
    for (std::size_t earlier = 0; earlier < share; ++earlier)
      picked += counts[earlier];
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at) {
      if (WritesRest || verdicts[at])
        put(output, shares.size(), verdicts[at], verdicts[at] ? picked : at - picked, *detail::advanced(input, at));
      picked += verdicts[at] ? 1 : 0;
    }
    if (shares.end(share) == shares.size())
      ferry::unchecked(count) = picked;
  }

  /// Each warp packs its elements in its own *strip* of shared memory, as the whole output is packed.
  static void select_tile(Members team, In input, Out output, std::size_t size, Keeps& keeps, Board<std::size_t> board,
                          std::size_t& count) {
    constexpr unsigned strip_length = rows * lanes;
    const auto me = static_cast<unsigned>(team.rank());
    const unsigned lane = me % lanes;
    const std::size_t number = detail::take_ticket(team, board.cells);
    const Column<rows> column(me, number, size);
    auto held = blank<std::array<Held, rows>>();
    std::uint32_t kept = 0;
    column.for_rows([&](unsigned row, std::size_t at, bool is_there) {
      if constexpr (holds_values)
        held[row] = *detail::advanced(input, at);
      else
        held[row] = column.place(row);
      kept |= is_there && keeps(input, at) ? 1U << row : 0;
    });

    const unsigned strip_start = me / lanes * strip_length;
    Held* const strip = shared_array<Held, Column<rows>::tile>() + strip_start;
    unsigned in_strip = 0;
    unrolled<rows>([&](unsigned row) {
      const bool is_kept = (kept >> row & 1) != 0;
      const std::uint32_t votes = ballot(is_kept);
      const unsigned earlier = in_strip + count_below(votes, lane);
      if (WritesRest || is_kept)
        strip[within(is_kept ? earlier : strip_length - 1 - ((row * lanes) + lane - earlier), strip_length)] =
            held[row];
      in_strip += static_cast<unsigned>(__builtin_popcount(votes));
    });

    std::plus<> add;
    const Sums<unsigned> of_warps = detail::across_warps(add, me, in_strip);
    std::size_t picked = detail::look_back(add, me, board, number, std::size_t{of_warps.total}).value;
    if (me == 0 && column.first() + column.tile >= size)
      ferry::unchecked(count) = picked + of_warps.total;
    picked += me < lanes ? 0 : of_warps.lower;

    const auto write = [&](bool is_kept, std::size_t earlier, unsigned number_of) {
#pragma unroll 4
      for (unsigned k = lane; k < number_of; k += lanes) {
        const Held& one = strip[within(is_kept ? k : strip_length - 1 - k, strip_length)];
        if constexpr (holds_values)
          put(output, size, is_kept, earlier + k, one);
        else
          put(output, size, is_kept, earlier + k, *detail::advanced(input, within(column.first() + one, size)));
      }
    };
    write(true, picked, in_strip);
    if constexpr (WritesRest)
      write(false, column.first() + strip_start - picked,
            std::min(column.length() - std::min(column.length(), strip_start), strip_length) - in_strip);
  }
};

template <bool WritesRest = false, class In, class Out, class Keeps>
std::size_t select(const auto& caller, In input, std::size_t size, Out output, Keeps keeps) {
  return Selection<In, Out, Keeps, WritesRest>::run(caller, input, size, output, keeps);
}

namespace kernels {

template <class T, class Out>
void restore_order(std::size_t i, const T* selected, Out output, std::size_t count, std::size_t size) {
  *detail::advanced(output, i) = selected[i < count ? i : size - 1 - (i - count)];
}

} // namespace kernels

/// Moves the elements that `keeps` picks to the front, and returns where they end.
template <bool KeepsRest, class It> It select_in_place(const auto& caller, It first, It last, auto keeps) {
  const std::size_t size = detail::length(caller, first, last);
  Buffer<Value<It>> selected = caller.template scratch<Value<It>>(size);
  const std::size_t count = detail::select<KeepsRest>(caller, detail::unwrapped(first), size, selected.data(), keeps);
  if constexpr (KeepsRest)
    caller.template launch<kernels::restore_order<Value<It>, Unwrapped<It>>>(size, selected.data(),
                                                                             detail::unwrapped(first), count, size);
  else if (count != size)
    detail::copy_elements(caller, selected.data(), count, detail::unwrapped(first));
  return detail::advanced(first, count);
}

/// An iterator whose elements an algorithm can move about.
template <class It>
concept Rearranging = Copying<It> && Receives<It, Value<It>>;

namespace algorithms {

template <Copying In, Receives<Value<In>> Out, Takes<In> Test>
Out copy_if(const auto& caller, In first, In last, Out output, Test& test) {
  using T = Value<In>;
  const std::size_t size = detail::length(caller, first, last);
  const auto from = detail::unwrapped(first);
  const auto to = detail::unwrapped(output);
  if constexpr (std::is_lvalue_reference_v<Reference<Out>>)
    if (!detail::overlap(from, size, to, size))
      return detail::advanced(output, detail::select(caller, from, size, to, Passes(test, true)));
  // The output may well end before the input begins, but only the count can show that.
  Buffer<T> selected = caller.template scratch<T>(size);
  const std::size_t count = detail::select(caller, from, size, selected.data(), Passes(test, true));
  detail::require_apart(caller, from, size, to, count);
  detail::copy_elements(caller, selected.data(), count, to);
  return detail::advanced(output, count);
}

template <Rearranging It, Takes<It> Test> It remove_if(const auto& caller, It first, It last, Test& test) {
  return detail::select_in_place<false>(caller, first, last, Passes(test, false));
}

template <Rearranging It, Takes<It, It> Equal = std::equal_to<>>
It unique(const auto& caller, It first, It last, Equal are_equal = {}) {
  return detail::select_in_place<false>(caller, first, last, StartsRun(are_equal));
}

template <Rearranging It, Takes<It> Test> It stable_partition(const auto& caller, It first, It last, Test& test) {
  return detail::select_in_place<true>(caller, first, last, Passes(test, true));
}

template <Rearranging It, Takes<It> Test> It partition(const auto& caller, It first, It last, Test& test) {
  return algorithms::stable_partition(caller, first, last, test);
}

} // namespace algorithms
} // namespace ferry::detail
