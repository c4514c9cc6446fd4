// These have teams wait for each other, and warps that go their own ways between barriers.
// RUN: %build %s -fplugin-arg-ferry-arch=spirv -o %t
// RUN: %{validate-spirv} %t
// RUN: %{on-opencl} %t
#include "algorithms.hpp"

#include <numeric>

int main() {
  for (const int n : {33, 70'001}) {
    const std::vector<int> x = random_ints(n, 1'000'000);
    std::vector<int> got = x;
    std::vector<int> wanted = x;
    std::sort(ferry::par, got.begin(), got.end());
    std::ranges::sort(wanted);
    REQUIRE(got == wanted);

    std::inclusive_scan(ferry::par, x.begin(), x.end(), got.begin(), std::bit_xor());
    std::inclusive_scan(x.begin(), x.end(), wanted.begin(), std::bit_xor());
    REQUIRE(got == wanted);

    const auto is_even = [](int value) { return value % 2 == 0; };
    got.erase(std::copy_if(ferry::par, x.begin(), x.end(), got.begin(), is_even), got.end());
    wanted.erase(std::ranges::copy_if(x, wanted.begin(), is_even).out, wanted.end());
    REQUIRE(got == wanted);
  }
}
