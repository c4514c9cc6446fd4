// RUN: %build %s -o %t && %run FERRY_CHECK=1 %t
#include "check.hpp"

[[ferry::kernel]] void add(std::size_t i, const std::vector<int>& x, std::vector<int>& y) { y[i] += x[i]; }

int main() {
  std::vector<int> x(100, 1);
  std::vector<int> y(100);
  // As numbers, the addresses are out of the compiler's sight.
  const auto in_x = at_run_time(reinterpret_cast<std::uintptr_t>(&x[50]));
  const auto in_y = at_run_time(reinterpret_cast<std::uintptr_t>(&y[50]));

  const auto gx = ferry::preload(x);
  ferry::offload<add>(100, gx, y);
  *reinterpret_cast<int*>(in_x) = 2;
  require_error({place(-3), "the host wrote to 'x'", "FERRY_CHECK"}, [&] { ferry::offload<add>(100, gx, y); });
  ferry::offload<add>(100, gx, y);
  REQUIRE(y[0] == 2 && y[50] == 3);

  require_error({"the host wrote to 'y'", "'preload_mut'"}, [&] {
    const auto gy = ferry::preload_mut(y);
    ferry::offload<add>(100, gx, gy);
    *reinterpret_cast<int*>(in_y) = -1;
  });
  REQUIRE(y[0] == 3);
}
