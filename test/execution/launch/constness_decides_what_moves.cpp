// RUN: %build %s -o %t && %run %t
// RUN: %run FERRY_TRACE=1 %t 2>&1 | FileCheck %s
#include "check.hpp"

#include <array>
#include <span>

[[ferry::kernel]] void saxpy(std::size_t i, float a, const std::vector<float>& x, std::vector<float>& y) {
  y[i] += a * x[i];
}

[[ferry::kernel]] void add(int i, std::span<const float> x, const std::span<float>& y) { y[i] += x[i]; }

[[ferry::kernel]] void only_reads(int i, std::vector<float>& x, std::span<float> y) { y[i] += x[i]; }

[[ferry::kernel]] void only_measures(int i, const std::vector<float>& x, std::span<float> y) {
  y[i] += static_cast<float>(x.size());
}

struct Result {
  int first, second;
};

[[ferry::kernel]] void plain(int i, const std::array<int, 1000>& table, const int& offset, Result& result) {
  if (i == 7)
    result = {.first = table[i + offset], .second = result.first};
}

int main() {
  const std::size_t n = 1003;
  const std::size_t bytes = n * sizeof(float);
  std::vector<float> source = counting<float>(n);
  std::vector<float> target(n, 1);

  // CHECK: moves.cpp:[[@LINE+4]]: copy 'source' to {{[a-z]+}}:0, 4012 bytes
  // CHECK-NEXT: copy 'target' to
  // CHECK-NEXT: launch 'saxpy' on
  // CHECK-NEXT: copy 'target' from
  REQUIRE(moved_by([&] { ferry::offload<saxpy>(n, 2, source, target); }) == Moved{2 * bytes, bytes});
  REQUIRE(target[0] == 1 && target[1002] == 2005);
  REQUIRE(ferry::stats().launches == 1 && ferry::stats().copies_to_device == 2 && ferry::stats().copies_to_host == 1);

  REQUIRE(moved_by([&] { ferry::offload<add>(10, source, target); }) == Moved{80, 40});
  REQUIRE(target[9] == 28 && target[10] == 21);
  REQUIRE(moved_by([&] { ferry::offload<only_reads>(n, source, target); }) == Moved{2 * bytes, bytes});
  REQUIRE(moved_by([&] { ferry::offload<only_measures>(n, source, target); }) == Moved{bytes, bytes});
  REQUIRE(target[10] == 31 + n);

  std::array<int, 1000> table{};
  table[10] = 42;
  Result result{.first = 5, .second = 0};
  REQUIRE(moved_by([&] { ferry::offload<plain>(9, table, 3, result); }) ==
          Moved{sizeof table[10] + sizeof result, sizeof result});
  REQUIRE(result.first == 42 && result.second == 5);

  saxpy(0, 1, {5}, target); // A kernel is an ordinary function too.
  REQUIRE(target[0] == 6 + n);
}
