// `fp=fast` approximates functions of floats, and leaves doubles, infinities and NaNs as they are.
// RUN: %build -fplugin-arg-ferry-fp=fast %s -o %t && %run %t
// RUN: rm -rf %t.d && %compile -fplugin-arg-ferry-fp=fast -fplugin-arg-ferry-arch=sm_80 %s -o %t.o \
// RUN:   -fplugin-arg-ferry-keep=%t.d
// RUN: cat %t.d/*.ptx | FileCheck %s
// CHECK-DAG: rcp.approx.ftz.f32
// CHECK-DAG: {{[^r]}}sqrt.approx.ftz.f32
// CHECK-DAG: rsqrt.approx.ftz.f32
// CHECK-DAG: ex2.approx.ftz.f32
// CHECK-DAG: lg2.approx.ftz.f32
// CHECK-DAG: sin.approx.ftz.f32
// CHECK-DAG: cos.approx.ftz.f32
// CHECK-DAG: sqrt.rn.f64
#include "check.hpp"

#include <array>
#include <limits>

namespace {

template <class T> auto functions(T x, T y) {
  return std::to_array<T>({x / y, std::sqrt(x), y / std::sqrt(x + 1), std::exp(x), std::exp2(y), std::log(x + 2),
                           std::log2(y), std::log10(y + 1), 2 + std::sin(x), 2 + std::cos(y), 2 + std::tan(x / 8),
                           std::pow(x, y), std::pow(-y, std::floor(x))});
}

template <class T> void stay_close(double tolerance) {
  const int n = 500;
  std::vector<decltype(functions(T(), T()))> results(n);
  const auto at = [](int i) { return functions(static_cast<T>(i + 1) / 100, 7 - (static_cast<T>(i) / 100)); };
  ferry::offload(n, [&](int i) { results[i] = at(i); });
  for (int i = 0; i < n; ++i)
    for (size_t f = 0; f < results[i].size(); ++f)
      REQUIRE(close_to(results[i][f], at(i)[f], tolerance));
}

void special_values_stay() {
  const float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> x = {0, -1, infinity, -infinity};
  std::vector<std::array<float, 5>> y(x.size());
  ferry::offload(x.size(), [&](size_t i) {
    y[i] = {1 / x[i], std::sqrt(x[i]), std::exp(x[i]), std::log(x[i]), std::pow(x[i], x[0])};
  });
  REQUIRE(y[0] == std::to_array<float>({infinity, 0, 1, -infinity, 1}));
  REQUIRE(std::isnan(y[1][1]) && std::isnan(y[1][3]) && y[1][4] == 1);
  REQUIRE(y[2] == std::to_array<float>({0, infinity, infinity, infinity, 1}) && y[3][2] == 0);
}

} // namespace

int main() {
  stay_close<float>(2e-5);
  stay_close<double>(1e-13);
  special_values_stay();
}
