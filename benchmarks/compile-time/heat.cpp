// A small solver: three kernels, one of them a reduction, and streams.
#include "loops.hpp"

#include <cmath>
#include <iostream>
#include <utility>
#include <vector>

int main() {
  const int side = 256;
  std::vector<double> u(std::size_t{side} * side);
  std::vector<double> next(u.size());
  for_each_index(side * side, [&](int k) { u[k] = std::sin(0.01 * k); });
  for (int step = 0; step < 100; ++step) {
    for_each_index(side * side, [&](int k) {
      const bool is_inside = k >= side && k < side * (side - 1) && k % side != 0 && k % side != side - 1;
      next[k] = is_inside ? 0.25 * (u[k - 1] + u[k + 1] + u[k - side] + u[k + side]) : u[k];
    });
    std::swap(u, next);
  }
  std::cout << std::sqrt(sum_over(side * side, [&](int k) { return u[k] * u[k]; })) << '\n';
}
