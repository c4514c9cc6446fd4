// Passes a running sum from team to team within one launch, so that a GPU reads its input only once.
//
// Each team takes one tile of the input, posts the tile's sum, and works out the sum of all earlier tiles from what
// their teams have posted. Which sums it combines depends only on the tile's number, and never on which are ready
// first. So every run gives the same bits.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/board.hpp>
#include <ferry/team.hpp>

namespace ferry::detail {

// Kernels with these teams shuffle, so they are launched only on GPUs.
inline constexpr unsigned members = 256, lanes = 32;
using Members = Team<members>;

/// A team has too few registers and too little shared memory for a much larger type.
template <class T> inline constexpr bool suits_teams = sizeof(T) <= 128;

/// Calls `work(k)` for each `k` below `Count`, with no loop, so that arrays can stay in registers.
template <unsigned Count> void unrolled(const auto& work) {
#pragma unroll
  for (unsigned k = 0; k < Count; ++k)
    work(k);
}

template <class T> struct Sums {
  T lower; ///< Of the members below the calling one, if there are any.
  T total;
};

/// Sums one value for each warp: that of its last lane among the first `count` members. `lower` is for whole warps.
template <class T> Sums<T> across_warps(auto& combine, unsigned me, const T& value, unsigned count = members) {
  T* const of_warps = shared_array<T, members / lanes>();
  if (me == std::min(me | (lanes - 1), count - 1) && me < members)
    of_warps[me / lanes] = value;
  barrier();
  Sums<T> sums{value, of_warps[0]};
  for (unsigned warp = 1; warp < members / lanes; ++warp)
    if (warp * lanes < count) {
      if (warp == me / lanes)
        sums.lower = sums.total;
      sums.total = detail::applied(combine, sums.total, of_warps[warp]);
    }
  return sums;
}

/// Sums the values of the first `count` members, and ignores the others'. Unlike `Team::prefixes` it has just one
/// barrier, and leaves nearly all of shared memory to the tile.
template <class T> Sums<T> across_team(auto& combine, unsigned me, T value, unsigned count = members) {
  for (unsigned distance = 1; distance < lanes; distance *= 2) {
    const bool has_partner = me % lanes >= distance;
    const T lower = detail::from_lane(value, has_partner ? me - distance : me);
    if (has_partner && me < count)
      value = detail::applied(combine, lower, value);
  }
  const T in_warp = detail::from_lane(value, me % lanes > 0 ? me - 1 : me);
  Sums<T> sums = detail::across_warps(combine, me, value, count);
  if (me < lanes)
    sums.lower = in_warp;
  else if (me % lanes > 0 && me < count)
    sums.lower = detail::applied(combine, sums.lower, in_warp);
  return sums;
}

/// Posts what later tiles need of this one, and returns the sum of `start` and all earlier tiles.
///
/// The tiles form groups, with as many tiles as a team has members. The first of a group posts the sum up to its own
/// end, and the others post just their `total`, before they wait. So a tile needs at most one slot for each member.
template <class T>
Maybe<T> look_back(auto& combine, unsigned me, const Board<T>& board, std::size_t number, const T& total,
                   Maybe<T> start = {}) {
  const bool starts_group = number % members == 0;
  if (me == 0 && !starts_group)
    board.post(number, total);
  if (number > 0) {
    const unsigned count = ((number - 1) % members) + 1;
    const T mine = me < count ? board.await(number - count + me, total) : total;
    start = {detail::across_team(combine, me, mine, count).total, true};
  }
  if (me == 0 && starts_group)
    board.post(number, detail::joined(combine, start, total).value);
  return start;
}

} // namespace ferry::detail
