// Loops over nested containers are scheduled and inspected as those over flat arrays are.
// RUN: %build %s -o %t && %run %t && %run FERRY_SCHEDULE_SEED=1 %t
// RUN: %build %s -o %t.grid %{cpu} -fplugin-arg-ferry-cpu-schedule=gpu
// RUN: env FERRY_DEVICE=cpu FERRY_SCHEDULE_SEED=2 FERRY_TRACE=1 %t.grid 2> %t.trace && FileCheck %s < %t.trace
// CHECK-DAG: schedule 'tiled
// CHECK-DAG: schedule 'spread
#include "check.hpp"

#include <numeric>

namespace {

using Matrix = std::vector<std::vector<int>>;
constexpr int n = 70, launches = 6;

/// Each row has `spread * (its number % 3)` more elements than it needs.
Matrix numbers(int seed, int spread) {
  Matrix rows;
  for (int r = 0; r < n; ++r)
    for (int& value : rows.emplace_back(n + (spread * (r % 3))))
      value = (seed = ((seed * 31) + 7) % 101) - 50;
  return rows;
}

void products(int spread) {
  const Matrix a = numbers(1, spread);
  const Matrix b = numbers(2, spread);
  Matrix c = numbers(3, spread);
  const int size = at_run_time(n);
  const auto product = [&](int i, int j) {
    int sum = 0;
    for (int k = 0; k < size; ++k)
      sum += a[i][k] * b[k][j];
    return sum;
  };
  std::vector<int> totals(n);
  for (int launch = 0; launch < launches; ++launch) {
    ferry::offload(ferry::Shape{size, size}, [&](int i, int j) { c[i][j] = product(i, j) + launch; });
    ferry::offload(size, [&](int i) { totals[i] = std::accumulate(a[i].begin(), a[i].end(), launch); });
    for (int i = 0; i < n; ++i) {
      REQUIRE(totals[i] == std::accumulate(a[i].begin(), a[i].end(), launch));
      for (int j = 0; j < n; ++j)
        REQUIRE(c[i][j] == product(i, j) + launch);
    }
  }
}

void a_kernel_with_an_arena_is_inspected() {
  std::vector<int> order = counting<int>(5000);
  std::ranges::reverse(order);
  std::vector<int> y(order.size());
  const int length = at_run_time(5);
  const auto scatter = [&] {
    ferry::offload(order.size(), [&](int i) { y[order[i]] = std::vector(length, i).back(); });
  };
  scatter();
  REQUIRE(y == order);
  order[9] = order[10];
  require_error({"write"}, scatter);
}

} // namespace

int main() {
  products(0);
  products(5);
  a_kernel_with_an_arena_is_inspected();
}
