#include "prover/launch_set.hpp"

#include <numeric>

namespace ferry::prover {
namespace {

/// No step is longer, so that sums of their multiples stay far from overflow.
constexpr Wide longest_step = power_of_two(40);

/// Returns false if the result is too large for a step.
bool subtract(Point& from, std::span<const std::int64_t> other, std::int64_t times) {
  for (std::size_t k = 0; k < from.size(); ++k) {
    const Wide difference = from[k] - (Wide{times} * other[k]);
    if (magnitude(difference) > longest_step)
      return false;
    from[k] = static_cast<std::int64_t>(difference);
  }
  return true;
}

} // namespace

/// The directions stay in echelon form. Where two lead with the same value, Euclid's algorithm clears it from one.
void LaunchSet::aim_at(std::span<const std::int64_t> point) {
  std::vector<Direction> changed = directions;
  Point rest(point.begin(), point.end());
  if (!subtract(rest, origin_, 1))
    return;
  for (std::size_t lead = 0; lead < rest.size(); ++lead) {
    if (rest[lead] == 0)
      continue;
    const auto rival = std::ranges::lower_bound(changed, lead, {}, &Direction::lead);
    if (rival == changed.end() || rival->lead != lead) {
      changed.insert(rival, {.step = rest, .lead = lead});
      break;
    }
    for (; rest[lead] != 0; std::swap(rest, rival->step))
      if (!subtract(rival->step, rest, rival->step[lead] / rest[lead]))
        return;
  }
  if (changed.size() <= max_parameters)
    directions = std::move(changed);
}

void LaunchSet::untangle() {
  for (auto later = directions.rbegin(); later != directions.rend() && later + 1 != directions.rend(); ++later) {
    std::int64_t divisor = 0;
    for (const std::int64_t change : later->step)
      divisor = std::gcd(divisor, change);
    for (std::int64_t& change : later->step)
      change /= divisor;
    for (auto earlier = later + 1; earlier != directions.rend(); ++earlier)
      if (Point step = earlier->step; subtract(step, later->step, step[later->lead] / later->step[later->lead]))
        earlier->step = std::move(step);
  }
}

std::optional<Parameters> LaunchSet::locate(std::span<const std::int64_t> point) const {
  if (point.size() != origin_.size())
    return std::nullopt;
  Parameters found{};
  std::size_t known = 0;
  for (std::size_t k = 0; k < point.size(); ++k) {
    Wide rest = Wide{point[k]} - origin_[k];
    for (std::size_t p = 0; p < known; ++p)
      rest -= Wide{found[p]} * directions[p].step[k];
    if (known < directions.size() && directions[known].lead == k && magnitude(rest) <= INT64_MAX) {
      const auto distance = static_cast<std::int64_t>(rest);
      found[known] = distance / directions[known].step[k];
      rest = distance % directions[known++].step[k];
    }
    if (rest != 0)
      return std::nullopt;
  }
  return found;
}

bool LaunchSet::allows(const Parameters& parameters) const {
  for (std::size_t p = 0; p < directions.size(); ++p)
    if (parameters[p] < directions[p].range.low || parameters[p] > directions[p].range.high)
      return false;
  return true;
}

Form LaunchSet::value(std::size_t position, Variable first) const {
  Form sum(origin_[position]);
  for (const Direction& direction : directions)
    sum = sum.plus(Form::of(first++), direction.step[position]).value(); // NOLINT(bugprone-unchecked-optional-access)
  return sum;
}

} // namespace ferry::prover
