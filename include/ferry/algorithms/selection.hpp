// The algorithms that keep some of a range's elements, in their order.
#pragma once

#include <ferry/algorithms/elementwise.hpp>
#include <ferry/detail/relay.hpp>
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
  static constexpr bool holds_values = sizeof(T) <= 32;
  static constexpr unsigned rows =
      holds_values ? std::min<unsigned>(FERRY_SELECT_ROWS, FERRY_SELECT_ROWS * 4 / sizeof(T)) : 4;

public:
  /// Returns how many were picked.
  static std::size_t run(const auto& caller, In input, std::size_t size, Out output, Keeps keeps) {
    if (size == 0)
      return 0;
    return caller.choose([&](const auto& on) { return by_teams(on, input, size, output, keeps); },
                         [&](const auto& on) { return by_shares(on, input, size, output, keeps); });
  }

private:
  static std::size_t by_teams(const auto& caller, In input, std::size_t size, Out output, Keeps& keeps) {
    const std::size_t tiles = pieces_of(size, Column<rows>::tile);
    Buffer<std::uint64_t> cells = caller.zeros(Board<std::size_t>::cells_for(tiles));
    std::size_t count = 0;
    caller.template launch<select_tile>(tiles, input, output, size, keeps, Board<std::size_t>{cells}, count);
    return count;
  }

  static std::size_t by_shares(const auto& caller, In input, std::size_t size, Out output, Keeps& keeps) {
    const Shares shares(size, false);
    Buffer<bool> verdicts = caller.template scratch<bool>(size);
    Buffer<std::size_t> counts = caller.template scratch<std::size_t>(shares.count());
    std::size_t count = 0;
    caller.template launch<test_share>(shares.count(), input, shares, keeps, verdicts, counts);
    caller.template launch<select_share>(shares.count(), input, output, shares, verdicts, counts, count);
    return count;
  }

  /// Writes the element from position `at`, before which `picked` others were picked.
  static void put(const Out& output, std::size_t size, std::size_t at, std::size_t picked, bool is_kept, auto&& value) {
    const std::size_t place = is_kept ? picked : size - 1 - (at - picked);
    if ((is_kept || WritesRest) && place < size)
      ferry::unchecked(*detail::advanced(output, place)) = value;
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
      put(output, shares.size(), at, picked, verdicts[at], *detail::advanced(input, at));
      picked += verdicts[at] ? 1 : 0;
    }
    if (shares.end(share) == shares.size())
      ferry::unchecked(count) = picked;
  }

  static void select_tile(Members team, In input, Out output, std::size_t size, Keeps& keeps, Board<std::size_t> board,
                          std::size_t& count) {
    const auto me = static_cast<unsigned>(team.rank());
    const std::size_t number = detail::take_ticket(team, board.cells);
    const Column<rows> column(me, number, size);
    auto values = blank<std::array<std::conditional_t<holds_values, T, char>, rows>>();
    if constexpr (holds_values)
      unrolled<rows>([&](unsigned row) { values[row] = *detail::advanced(input, column.nearest(row)); });
    std::uint32_t kept = 0;
    unrolled<rows>([&](unsigned row) {
      if (column.has(row) && keeps(input, column.nearest(row)))
        kept |= 1U << row;
    });

    std::plus<> add;
    const Sums<unsigned> within = detail::across_team(add, me, static_cast<unsigned>(__builtin_popcount(kept)));
    const unsigned before_warp = shuffle(me == 0 ? 0 : within.lower, me - (me % lanes));
    std::size_t picked = detail::look_back(add, me, board, number, std::size_t{within.total}).value;
    if (me == 0 && (number + 1) * column.tile >= size)
      ferry::unchecked(count) = picked + within.total;

    picked += before_warp;
    unrolled<rows>([&](unsigned row) {
      const bool is_kept = (kept >> row & 1) != 0;
      const std::uint32_t votes = ballot(is_kept);
      const auto write = [&](auto&& value) {
        put(output, size, column.at(row), picked + count_below(votes, me % lanes), is_kept, value);
      };
      if (WritesRest ? column.has(row) : is_kept) {
        if constexpr (holds_values)
          write(values[row]);
        else
          write(*detail::advanced(input, column.nearest(row)));
      }
      picked += static_cast<unsigned>(__builtin_popcount(votes));
    });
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
