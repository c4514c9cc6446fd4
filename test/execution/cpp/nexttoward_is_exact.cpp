// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <cmath>
#include <limits>

namespace {

struct Steps {
  float narrow;
  double wide;
};

Steps steps(double from, double to) {
  return {std::nexttoward(static_cast<float>(from), to), std::nexttoward(from, to)};
}

bool same(double a, double b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

} // namespace

int main() {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  // As a float, 1 + 1e-12 is 1: the direction must not be rounded.
  const std::vector<double> values = {0, -0.0, 1, 1 + 1e-12, 1 - 1e-12, -3, 1e-300, infinity, -infinity, std::nan("")};
  const std::size_t n = values.size();
  std::vector<Steps> got(n * n);
  ferry::offload(ferry::Shape{n, n},
                 [&](std::size_t i, std::size_t j) { got[(i * n) + j] = steps(values[i], values[j]); });
  for (std::size_t k = 0; k < n * n; ++k) {
    const Steps wanted = steps(values[k / n], values[k % n]);
    REQUIRE(same(got[k].narrow, wanted.narrow) && same(got[k].wide, wanted.wide));
  }
}
