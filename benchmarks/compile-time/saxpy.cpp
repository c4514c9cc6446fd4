// The least that a program can be: one kernel, and two light headers.
#include "loops.hpp"

#include <cstdio>
#include <vector>

int main() {
  const std::vector<float> x(1000, 3);
  std::vector<float> y(1000, 1);
  for_each_index(1000, [&](int i) { y[i] += 2 * x[i]; });
  std::printf("%g\n", y.back());
}
