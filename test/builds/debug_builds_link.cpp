// Debug information names the algorithms' kernels, so the host emits them too, with calls that only devices have.
// RUN: %build %{cpu} -O0 -g %s -o %t && %t
#include "check.hpp"

#include <ferry/algorithm.hpp>

int main() {
  const std::vector values = {1, 9, 2, 8};
  std::vector<int> large(2);
  std::copy_if(ferry::par, values.begin(), values.end(), large.begin(), [](int value) { return value > 5; });
  REQUIRE(large == std::vector{9, 8});
}
