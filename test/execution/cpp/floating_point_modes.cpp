// RUN: %build -ffp-contract=off -fplugin-arg-ferry-fp=strict -DSTRICT %s -o %t && %run %t
// RUN: %build -fplugin-arg-ferry-fp=algebraic %s -o %t && %run %t
// RUN: %compile -O0 %s -o %t.o -fplugin-arg-ferry-arch=gfx90a,gfx1100
#include "check.hpp"

#include <bit>
#include <limits>
#include <random>

namespace {

template <class T> T formula(T a, T b, T c) { return (std::sqrt((a * b) + c) / (a - (b * c))) + (a / b); }

template <class T> void compare() {
  const int n = 10'000;
  std::mt19937 random(3);
  std::vector<T> x(n + 2);
  std::ranges::generate(x, [&] { return std::uniform_real_distribution<T>(2, 100)(random); });
  x[0] = std::numeric_limits<T>::quiet_NaN();
  x[5] = std::numeric_limits<T>::infinity();
  x[10] = std::numeric_limits<T>::min();
  std::vector<T> y(n);
  std::vector<T> tiny(n);
  ferry::offload(n, [&](int i) {
    y[i] = formula(x[i], x[i + 1], x[i + 2]);
    tiny[i] = std::isfinite(x[i]) ? x[i] / 8 : -1;
  });
  REQUIRE(std::isnan(y[0]) && tiny[0] == -1 && tiny[5] == -1 && tiny[10] == x[10] / 8 && tiny[10] > 0);
#ifdef STRICT
  for (int i = 6; i < n; ++i)
    REQUIRE(y[i] == formula(x[i], x[i + 1], x[i + 2]));
#else
  REQUIRE(close_to(y[20], formula(x[20], x[21], x[22]), 1e-5));
#endif
}

void half_precision() {
  std::vector<_Float16> half(100, 1.5);
  std::vector<__bf16> brain(100);
  const _Float16 step = at_run_time(0.25F);
  ferry::offload(100, [&](int i) {
    half[i] = (half[i] * static_cast<_Float16>(i)) + step;
    brain[i] = static_cast<__bf16>(1 + (i / 256.0));
    brain[i] += static_cast<__bf16>(static_cast<float>(i % 2));
  });
  // 1 + 2/256 is exact in __bf16; 1 + 3/256 rounds to the even neighbour above.
  REQUIRE(half[99] == 148.75 && static_cast<float>(brain[2]) == 1.0078125F &&
          static_cast<float>(brain[3]) == 2.015625F);
}

} // namespace

int main() {
  compare<float>();
  compare<double>();
  half_precision();
}
