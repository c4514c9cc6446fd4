// Sums the values of each run of equal keys, for `reduce_by_key`.
#pragma once

#include <ferry/algorithms/column.hpp>
#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>
#include <ferry/region.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace ferry::detail {

/// What a stretch of the input passes on: how many *heads* it has, and the sum of its values from the last of those on.
/// A head is the first element of any run but the first.
template <class T, class Size = std::size_t> struct Runs {
  Size heads;
  T sum;
};

template <class Combine> struct JoinRuns {
  template <class T, class Size> Runs<T, Size> operator()(const Runs<T, Size>& a, const Runs<T, Size>& b) const {
    return {a.heads + b.heads, b.heads > 0 ? b.sum : detail::applied(combine, a.sum, b.sum)};
  }

  Combine& combine;
};

/// All sums have type `T`. The outputs' iterators must give references.
template <class Keys, class Values, class KeysOut, class ValuesOut, class T> struct RunArrays {
  [[nodiscard]] bool differ(std::size_t a, std::size_t b) const {
    return !(*detail::advanced(keys, a) == *detail::advanced(keys, b));
  }

  [[nodiscard]] bool is_head(std::size_t at) const { return differ(std::max<std::size_t>(at, 1) - 1, at) && at > 0; }
  [[nodiscard]] T value(std::size_t at) const { return static_cast<T>(*detail::advanced(values, at)); }

  /// Writes the first key of the run that starts at `at`.
  void start_run(std::size_t run, std::size_t at) const {
    if (run = undescribed(run); run < room && at < size)
      ferry::unchecked(*detail::advanced(keys_out, run)) = *detail::advanced(keys, at);
  }

  /// The run ends before `at`.
  void end_run(std::size_t run, std::size_t at, const T& sum) const {
    if (run = undescribed(run); run < room)
      ferry::unchecked(*detail::advanced(values_out, run)) = static_cast<Value<ValuesOut>>(sum);
    start_run(run + 1, at);
  }

  using Sum = T;

  Keys keys;
  Values values;
  KeysOut keys_out;
  ValuesOut values_out;
  std::size_t size, room; ///< Of the inputs, and of the outputs.
};

template <class Arrays, class Combine> class RunSums {
  using T = Arrays::Sum;
  using Place = std::uint16_t;
  /// The tile takes up to 47 KiB of shared memory. An odd number puts the members' elements in different banks.
  static constexpr unsigned rows = (std::min<unsigned>(186 / (sizeof(T) + sizeof(Place)), 31) - 1) | 1;

public:
  /// Returns the number of runs, though it writes only those for which there is room.
  static std::size_t run(const auto& caller, const Arrays& arrays, Combine& combine) {
    if (arrays.size == 0)
      return 0;
    std::size_t count = 0;
    caller.template choose<suits_teams<T>>([&](const auto& on) { by_teams(on, arrays, combine, count); },
                                           [&](const auto& on) { by_shares(on, arrays, combine, count); });
    return count;
  }

private:
  static void by_teams(const auto& caller, const Arrays& arrays, Combine& combine, std::size_t& count) {
    const std::size_t tiles = pieces_of(arrays.size + 1, Column<rows>::tile);
    Buffer<std::uint64_t> cells = caller.zeros(Board<Runs<T>>::cells_for(tiles));
    caller.template launch<reduce_tile>(tiles, arrays, combine, Board<Runs<T>>{cells}, count);
  }

  static void by_shares(const auto& caller, const Arrays& arrays, Combine& combine, std::size_t& count) {
    const Shares shares(arrays.size, caller.is_on_gpu());
    Buffer<Runs<T>> totals = caller.template scratch<Runs<T>>(shares.count() - 1);
    caller.template launch<sum_share>(totals.size(), arrays, shares, combine, totals);
    caller.template launch<reduce_share>(shares.count(), arrays, shares, combine, totals, count);
  }

  /// Only the share's last run need be summed.
  static void sum_share(std::size_t share, Arrays arrays, Shares shares, Combine& combine, std::span<Runs<T>> totals) {
    std::size_t heads = 0;
    for (std::size_t at = std::max<std::size_t>(shares.begin(share), 1); at < shares.end(share); ++at)
      heads += arrays.differ(at - 1, at) ? 1 : 0;
    std::size_t at = shares.end(share) - 1;
    T sum = arrays.value(at);
    for (; at > shares.begin(share) && !arrays.differ(at - 1, at); --at)
      sum = detail::applied(combine, arrays.value(at - 1), sum);
    totals[share] = {heads, sum};
  }

  static void reduce_share(std::size_t share, Arrays arrays, Shares shares, Combine& combine,
                           std::span<const Runs<T>> totals, std::size_t& count) {
    Runs<T> runs = share > 0 ? totals[0] : Runs<T>{0, arrays.value(0)};
    for (std::size_t earlier = 1; earlier < share; ++earlier)
      runs = JoinRuns<Combine>{combine}(runs, totals[earlier]);
    if (share == 0)
      arrays.start_run(0, 0);
    for (std::size_t at = std::max<std::size_t>(shares.begin(share), 1); at < shares.end(share); ++at)
      if (arrays.differ(at - 1, at))
        arrays.end_run(runs.heads++, at, std::exchange(runs.sum, arrays.value(at)));
      else
        runs.sum = detail::applied(combine, runs.sum, arrays.value(at));
    if (shares.end(share) == shares.size()) {
      arrays.end_run(runs.heads, shares.size(), runs.sum);
      ferry::unchecked(count) = runs.heads + 1;
    }
  }

  /// Loads the tile's values by rows. Returns a bit for each of the member's `rows` consecutive places, which says
  /// whether it is a head. Each place past the input's end is one, so that the last run ends as the others do.
  static std::uint32_t load_tile(const Arrays& arrays, unsigned me, const Column<rows>& column, T* staged) {
    std::uint32_t of_row = 0; // Each lane keeps one row's heads.
    column.for_rows([&](unsigned row, std::size_t at, bool is_there) {
      staged[column.place(row)] = arrays.value(at);
      const bool differs = row == 0 || !column.is_whole() ? arrays.is_head(at) : arrays.differ(at - 1, at);
      const std::uint32_t heads = ballot(differs || !is_there);
      of_row = me % lanes == row ? heads : of_row;
    });
    barrier();
    const unsigned first = me % lanes * rows;
    const unsigned holder = (me & lanes) + (first / lanes);
    const std::uint64_t both = shuffle(of_row, holder) | (std::uint64_t{shuffle(of_row, holder + 1)} << lanes);
    return static_cast<std::uint32_t>(both >> (first % lanes)) & ((1U << rows) - 1);
  }

  /// Each member sums its consecutive values, and leaves at each head the sum of the run before it. The heads' places
  /// are packed, so that the sums go out by rows.
  static void reduce_tile(Members team, Arrays arrays, Combine& combine, Board<Runs<T>> board, std::size_t& count) {
    constexpr unsigned tile = Column<rows>::tile;
    const auto me = static_cast<unsigned>(team.rank());
    const std::size_t number = detail::take_ticket(team, board.cells);
    const Column<rows> column(me, number, arrays.size);
    T* const staged = shared_array<T, tile>();
    const std::uint32_t heads = load_tile(arrays, me, column, staged);

    T* const mine = staged + (me * rows);
    T sum = mine[0];
    unrolled<rows - 1>([&](unsigned k) {
      const T value = std::exchange(mine[k + 1], sum);
      sum = (heads & (2U << k)) != 0 ? value : detail::applied(combine, sum, value);
    });
    JoinRuns<Combine> join{combine};
    const auto [lower, total] =
        detail::across_team(join, me, Runs<T, unsigned>{static_cast<unsigned>(std::popcount(heads)), sum});
    if (const unsigned k = std::min<unsigned>(std::countr_zero(heads), rows - 1); me > 0 && heads != 0)
      mine[k] = k == 0 ? lower.sum : detail::applied(combine, lower.sum, mine[k]);
    auto* const places = shared_array<Place, tile>();
    for (unsigned left = heads, next = me > 0 ? lower.heads : 0; left != 0; left &= left - 1)
      places[within(next++, tile)] = static_cast<Place>((me * rows) + std::countr_zero(left));

    const Maybe<Runs<T>> before = detail::look_back(join, me, board, number, Runs<T>{total.heads, total.sum});
    barrier();
    const std::size_t earlier = before.is_there ? before.value.heads : 0;
    const unsigned ended = total.heads - (column.is_whole() ? 0 : tile - 1 - column.length());
    for (unsigned k = me; k < ended; k += members) {
      const auto place = within<unsigned>(places[within(k, tile)], tile);
      sum = staged[place];
      if (k == 0 && before.is_there)
        sum = place == 0 ? before.value.sum : detail::applied(combine, before.value.sum, sum);
      arrays.end_run(earlier + k, column.first() + place, sum);
    }
    if (me == 0 && number == 0)
      arrays.start_run(0, 0);
    if (me == 0 && !column.is_whole())
      ferry::unchecked(count) = earlier + ended;
  }
};

} // namespace ferry::detail
