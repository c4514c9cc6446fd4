// Warps, which are groups of 32 members of a team that exchange values without shared memory.
#pragma once

#include <ferry/detail/addition.hpp>
#include <ferry/detail/block_reduction.hpp>
#include <ferry/detail/intrinsics.hpp>

namespace ferry {

template <std::size_t... Sizes> class Team;

/// The members with 32 consecutive ranks, on every device. `shuffle`, `ballot` and `reduce` are collectives of the
/// warp: all its lanes must call them together, which the plugin checks, but other warps need not.
class Warp {
public:
  static constexpr std::size_t size = 32;

  /// Returns the warp's number within its team.
  [[nodiscard]] std::size_t id() const { return rank_ / size; }
  /// Returns the calling member's number within the warp.
  [[nodiscard]] std::size_t lane() const { return rank_ % size; }

  /// Returns the `value` of the lane whose number is `from` modulo 32.
  template <class T> [[nodiscard]] T shuffle(const T& value, std::size_t from) const {
    detail::meet_in_warp();
    return of_lane(value, from % size);
  }

  /// Returns a bit for each lane, which is set if its `vote` is true.
  [[nodiscard]] std::uint32_t ballot(bool vote) const { // NOLINT(readability-convert-member-functions-to-static)
    detail::meet_in_warp();
    return detail::ballot(vote);
  }

  /// Combines all lanes' values in their order. Every lane gets the result.
  template <class T, class Combine = detail::Plus> [[nodiscard]] T reduce(T value, Combine combine = {}) const {
    detail::meet_in_warp();
#pragma unroll
    for (std::size_t distance = 1; distance < size; distance *= 2)
      value = detail::combined(combine, value, of_lane(value, lane() ^ distance));
    return of_lane(value, 0);
  }

private:
  template <std::size_t...> friend class Team;

  explicit Warp(std::size_t rank) : rank_(rank) {}

  template <class T> [[nodiscard]] T of_lane(const T& value, std::size_t from) const {
    return detail::from_lane(value, static_cast<std::uint32_t>((id() * size) + from));
  }

  std::size_t rank_;
};

} // namespace ferry
