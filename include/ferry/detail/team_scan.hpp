// Runs a scan on a GPU, and reads its input only once.
//
// Each team loads one tile of the array, posts the tile's sum, and works out the sum of all earlier tiles from what
// their teams have posted. Which sums it combines depends only on the tile's number, and never on which are ready
// first. So every run gives the same bits.
#pragma once

#include <ferry/buffer.hpp>
#include <ferry/detail/board.hpp>
#include <ferry/detail/thread_scan.hpp>
#include <ferry/offload.hpp>
#include <ferry/team.hpp>

#include <array>

namespace ferry::detail {

/// A team has too few registers and too little shared memory for a much larger type.
template <class T> inline constexpr bool suits_teams = sizeof(T) <= 128;

/// The kernel shuffles, so it needs a device with warps: a GPU, or the CPU device under `cpu-schedule=gpu`.
template <class Input, class T, class Output, class Combine> struct TeamScan {
  static constexpr unsigned members = 256;
  using Members = Team<members>;
  /// Each member scans a run of this many consecutive elements. A team waits for much of its life, so only large tiles
  /// keep the memory busy: they take up to 46 of the 48 KiB. An odd length puts the runs in different memory banks.
  static constexpr unsigned run = (std::min<unsigned>(46 * 1024 / members / sizeof(T), 39) - 1) | 1;
  static constexpr unsigned tile = run * members;

  void launch(const Device& device) const {
    const std::size_t tiles = ((scan.in.size() - 1) / tile) + 1;
    Buffer<std::uint64_t> cells(device, Board<T>::cells_for(tiles), Unset{});
    const Board<T> board{cells};
    offload(device, cells.size(), [board](std::size_t k) { board.cells[k] = 0; });
    offload(device, tiles, [board, this](Members team) { scan_tile(team, board); });
  }

  void scan_tile(const Members& team, const Board<T>& board) const {
    const auto me = static_cast<unsigned>(team.rank());
    const auto ticket = team.template share<1>([&](std::size_t /*cell*/) { return board.take_ticket(); });
    T* const staged = shared_array<T, tile>();
    load(ticket[0] * tile, me, staged);
    barrier();

    const auto size = static_cast<unsigned>(std::min<std::size_t>(scan.in.size() - (ticket[0] * tile), tile));
    const unsigned length = size - std::min(size, me * run);
    T* const mine = staged + (me * run);
    T of_run = mine[0];
    for_run(length, [&](unsigned k) {
      if (k > 0)
        of_run = combined(scan.combine, of_run, mine[k]);
    });
    const Sums within = across_team(me, of_run, (size + run - 1) / run);

    Maybe<T> sum = look_back(me, board, ticket[0], within.total);
    if (me > 0 && length > 0)
      sum = scan.join(sum, within.lower);
    for_run(length, [&](unsigned k) { mine[k] = scan.advance(sum, T(mine[k])); });
    barrier();
    store(ticket[0] * tile, me, staged);
  }

  /// Posts what later tiles need of this one, and returns the sum of all that comes before it.
  ///
  /// The tiles form groups, with as many tiles as a team has members. The first of a group posts the sum up to its own
  /// end, and the others post just their `total`, before they wait. So a tile needs at most one slot for each member.
  [[nodiscard]] Maybe<T> look_back(unsigned me, const Board<T>& board, std::size_t number, const T& total) const {
    const bool starts_group = number % members == 0;
    if (me == 0 && !starts_group)
      board.post(number, total);
    Maybe<T> before = scan.start;
    if (number > 0) {
      const unsigned count = ((number - 1) % members) + 1;
      before = {across_team(me, me < count ? board.await(number - count + me, total) : total, count).total, true};
    }
    if (me == 0 && starts_group)
      board.post(number, scan.join(before, total).value);
    return before;
  }

  struct Sums {
    T lower; ///< Of the members below the calling one, if there are any.
    T total;
  };

  /// Sums the values of the first `count` members, and ignores the others'. Unlike `Team::prefixes` it has just one
  /// barrier, and leaves nearly all of shared memory to the tile.
  [[nodiscard]] Sums across_team(unsigned me, T value, unsigned count) const {
    constexpr unsigned lanes = 32;
    for (unsigned distance = 1; distance < lanes; distance *= 2) {
      const bool has_partner = me % lanes >= distance;
      const T lower = from_lane(value, has_partner ? me - distance : me);
      if (has_partner && me < count)
        value = combined(scan.combine, lower, value);
    }
    T* const of_warps = shared_array<T, members / lanes>();
    if (me == std::min(me | (lanes - 1), count - 1))
      of_warps[me / lanes] = value;
    const T in_warp = from_lane(value, me % lanes > 0 ? me - 1 : me);
    barrier();
    Sums sums{in_warp, of_warps[0]};
    for (unsigned warp = 1; warp < members / lanes; ++warp)
      if (warp * lanes < count) {
        if (warp == me / lanes)
          sums.lower = sums.total;
        sums.total = combined(scan.combine, sums.total, of_warps[warp]);
      }
    if (me > lanes && me % lanes > 0 && me < count)
      sums.lower = combined(scan.combine, sums.lower, in_warp);
    return sums;
  }

  /// Members load and store the tile by rows, so that neighbouring members touch neighbouring elements of the arrays.
  void load(std::size_t first, unsigned me, T* staged) const {
    auto column = blank<std::array<T, run>>();
    for_run(run, [&](std::size_t row) {
      if (const std::size_t at = first + (row * members) + me; at < scan.in.size())
        column[row] = static_cast<T>(scan.in[at]);
    });
    for_run(run, [&](std::size_t row) { staged[(row * members) + me] = column[row]; });
  }

  void store(std::size_t first, unsigned me, const T* staged) const {
    for_run(run, [&](std::size_t row) {
      if (const std::size_t at = first + (row * members) + me; at < scan.out.size())
        scan.write(at, staged[(row * members) + me]);
    });
  }

  /// Calls `work(k)` for each `k` below both `length` and `run`. A whole run has no loop, so that all its loads start
  /// before the first result is needed.
  static void for_run(unsigned length, const auto& work) {
    if (length >= run) {
#pragma unroll
      for (unsigned k = 0; k < run; ++k)
        work(k);
    } else {
#pragma nounroll
      for (unsigned k = 0; k < length; ++k)
        work(k);
    }
  }

  Scan<Input, T, Output, Combine> scan;
};

} // namespace ferry::detail
