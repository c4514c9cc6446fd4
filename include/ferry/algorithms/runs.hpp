// Sums the values of each run of equal keys, for `reduce_by_key`.
#pragma once

#include <ferry/detail/caller.hpp>
#include <ferry/detail/iterators.hpp>
#include <ferry/detail/relay.hpp>
#include <ferry/region.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace ferry::detail {

/// What a stretch of the input passes on: how many runs end in it, and the sum of the values after the last of those.
template <class T> struct Runs {
  std::size_t count = 0;
  Maybe<T> open;
};

template <class Combine> struct JoinRuns {
  template <class T> Runs<T> operator()(const Runs<T>& a, const Runs<T>& b) const {
    return {a.count + b.count, b.count > 0 ? b.open : detail::joined(combine, a.open, b.open)};
  }

  Combine& combine;
};

/// All sums have type `T`. The outputs' iterators must give references.
template <class Keys, class Values, class KeysOut, class ValuesOut, class T> struct RunArrays {
  [[nodiscard]] bool ends_run(std::size_t at) const {
    const bool is_like_next = *detail::advanced(keys, at) == *detail::advanced(keys, std::min(at + 1, size - 1));
    return !is_like_next || at + 1 == size;
  }

  [[nodiscard]] T value(std::size_t at) const { return static_cast<T>(*detail::advanced(values, at)); }

  /// Writes the first key of the run that starts at `at`.
  void start_run(std::size_t run, std::size_t at) const {
    if (run < room && at < size)
      ferry::unchecked(*detail::advanced(keys_out, run)) = *detail::advanced(keys, at);
  }

  void end_run(std::size_t run, std::size_t at, const T& sum) const {
    if (run < room)
      ferry::unchecked(*detail::advanced(values_out, run)) = static_cast<Value<ValuesOut>>(sum);
    start_run(run + 1, at + 1);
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
  static constexpr unsigned rows = std::clamp<unsigned>(FERRY_RUN_ROWS * 4 / sizeof(T), 1, FERRY_RUN_ROWS);

public:
  /// Returns the number of runs, though it writes only those for which there is room.
  static std::size_t run(const auto& caller, const Arrays& arrays, Combine& combine) {
    if (arrays.size == 0)
      return 0;
    return caller.template choose<suits_teams<T>>([&](const auto& on) { return by_teams(on, arrays, combine); },
                                                  [&](const auto& on) { return by_shares(on, arrays, combine); });
  }

private:
  static std::size_t by_teams(const auto& caller, const Arrays& arrays, Combine& combine) {
    const std::size_t tiles = pieces_of(arrays.size, Column<rows>::tile);
    Buffer<std::uint64_t> cells = caller.zeros(Board<Runs<T>>::cells_for(tiles));
    std::size_t count = 0;
    caller.template launch<reduce_tile>(tiles, arrays, combine, Board<Runs<T>>{cells}, count);
    return count;
  }

  static std::size_t by_shares(const auto& caller, const Arrays& arrays, Combine& combine) {
    const Shares shares(arrays.size, caller.is_on_gpu());
    Buffer<Runs<T>> totals = caller.template scratch<Runs<T>>(shares.count() - 1);
    std::size_t count = 0;
    caller.template launch<sum_share>(totals.size(), arrays, shares, combine, totals);
    caller.template launch<reduce_share>(shares.count(), arrays, shares, combine, totals, count);
    return count;
  }

  /// Only the share's last run need be summed.
  static void sum_share(std::size_t share, Arrays arrays, Shares shares, Combine& combine, std::span<Runs<T>> totals) {
    Runs<T> runs;
    std::size_t open = shares.begin(share);
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at) {
      const bool is_end = arrays.ends_run(at);
      runs.count += is_end ? 1 : 0;
      open = is_end ? at + 1 : open;
    }
    for (std::size_t at = open; at < shares.end(share); ++at)
      runs.open = detail::joined(combine, runs.open, arrays.value(at));
    totals[share] = runs;
  }

  static void reduce_share(std::size_t share, Arrays arrays, Shares shares, Combine& combine,
                           std::span<const Runs<T>> totals, std::size_t& count) {
    Runs<T> runs;
    for (std::size_t earlier = 0; earlier < share; ++earlier)
      runs = JoinRuns<Combine>{combine}(runs, totals[earlier]);
    if (share == 0)
      arrays.start_run(0, 0);
    for (std::size_t at = shares.begin(share); at < shares.end(share); ++at) {
      runs.open = detail::joined(combine, runs.open, arrays.value(at));
      if (arrays.ends_run(at)) {
        arrays.end_run(runs.count++, at, runs.open.value);
        runs.open.is_there = false;
      }
    }
    if (shares.end(share) == shares.size())
      ferry::unchecked(count) = runs.count;
  }

  /// Returns the sum of one row's values from the start of the lane's run on. `ends` has a bit for each lane.
  static T sum_in_row(Combine& combine, unsigned me, T value, std::uint32_t ends) {
    const unsigned lane = me % lanes;
    const unsigned reach = lane - static_cast<unsigned>(std::bit_width(ends & ((1U << lane) - 1)));
    unrolled<5>([&](unsigned step) {
      const T lower = detail::from_lane(value, me - std::min(1U << step, lane));
      if (1U << step <= reach)
        value = detail::applied(combine, lower, value);
    });
    return value;
  }

  static void reduce_tile(Members team, Arrays arrays, Combine& combine, Board<Runs<T>> board, std::size_t& count) {
    const auto me = static_cast<unsigned>(team.rank());
    const unsigned lane = me % lanes;
    const std::size_t number = detail::take_ticket(team, board.cells);
    const Column<rows> column(me, number, arrays.size);
    auto sums = blank<std::array<T, rows>>();
    std::uint32_t mine = 0; // A bit for each row in which this member's element ends a run.
    unrolled<rows>([&](unsigned row) {
      sums[row] = arrays.value(column.nearest(row));
      mine |= arrays.ends_run(column.nearest(row)) ? 1U << row : 0;
    });

    // Each place past the input's end repeats its last element, and so is a run by itself, which nothing reads.
    Runs<T> of_warp;
    unrolled<rows>([&](unsigned row) {
      const std::uint32_t ends = ballot((mine >> row & 1) != 0);
      sums[row] = sum_in_row(combine, me, sums[row], ends);
      if (count_below(ends, lane) == 0)
        sums[row] = detail::joined(combine, of_warp.open, sums[row]).value;
      of_warp = {of_warp.count + static_cast<unsigned>(__builtin_popcount(ends)),
                 {detail::from_lane(sums[row], me | (lanes - 1)), ends >> (lanes - 1) == 0}};
    });

    JoinRuns<Combine> join{combine};
    const Sums<Runs<T>> within = detail::across_team(join, me, lane == lanes - 1 ? of_warp : Runs<T>());
    Runs<T> before = detail::look_back(join, me, board, number, within.total).value;
    if (me >= lanes)
      before = join(before, within.lower);

    if (number == 0 && me == 0)
      arrays.start_run(0, 0);
    std::size_t run = before.count;
    unrolled<rows>([&](unsigned row) {
      const bool is_end = (mine >> row & 1) != 0;
      const std::uint32_t ends = ballot(is_end);
      if (const std::size_t own = run + count_below(ends, lane); is_end && column.has(row)) {
        arrays.end_run(own, column.at(row),
                       own == before.count ? detail::joined(combine, before.open, sums[row]).value : sums[row]);
      }
      run += static_cast<unsigned>(__builtin_popcount(ends));
    });
    if (me == members - 1 && (number + 1) * column.tile >= arrays.size)
      ferry::unchecked(count) = run - (column.tile - column.length());
  }
};

} // namespace ferry::detail
