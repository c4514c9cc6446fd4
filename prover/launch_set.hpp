// A set of launches of one kernel, whose values change together in even steps.
//
// A launch is a *point*: the values of its question, in a row. The set has each point `origin + Σ t · step` whose
// *parameters* `t` are integers within their ranges. So `k`, `k * n` and the first index `k + 1` take one parameter.
#pragma once

#include "prover/linear.hpp"

#include <vector>

namespace ferry::prover {

inline constexpr std::size_t max_parameters = 3;
/// The values of the parameters, or a number for each. Those that a set lacks are zero.
using Parameters = std::array<std::int64_t, max_parameters>;
using Point = std::vector<std::int64_t>;

class LaunchSet {
public:
  struct Direction {
    Point step;
    std::size_t lead; ///< The first value that it changes. Later directions leave that alone.
    Interval range = {0, 0};
  };

  /// Makes a set with just that launch.
  explicit LaunchSet(std::span<const std::int64_t> origin) : origin_(origin.begin(), origin.end()) {}

  /// Changes the directions so that they can reach the point too, unless that takes too many or too large ones.
  /// The ranges must still be zero.
  void aim_at(std::span<const std::int64_t> point);

  /// Gives values that change independently a direction each, as far as it can. `step` and `step % 100` would otherwise
  /// share both. The directions still reach all that they did.
  void untangle();

  /// Returns the parameters that lead to the point, whatever their ranges.
  [[nodiscard]] std::optional<Parameters> locate(std::span<const std::int64_t> point) const;
  [[nodiscard]] bool allows(const Parameters& parameters) const;

  /// Returns one of the values of a point. The parameters are the variables from `first` on.
  [[nodiscard]] Form value(std::size_t position, Variable first) const;

  std::vector<Direction> directions;

private:
  Point origin_;
};

} // namespace ferry::prover
