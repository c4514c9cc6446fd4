// Runs what only GPUs usually get, on the grid that the CPU device simulates. A thread takes several indices only in a
// launch of some hundred thousand, and every size here leaves the last block, warp or group of indices incomplete.
// RUN: %build %s -o %t -fplugin-arg-ferry-arch=cpu -fplugin-arg-ferry-cpu-schedule=gpu -fplugin-arg-ferry-keep=%t.d \
// RUN:   -fplugin-arg-ferry-schedule=off
// RUN: env FERRY_DEVICE=cpu FERRY_TRACE=1 %t 2> %t.trace
// RUN: FileCheck %s --check-prefix=TRACE < %t.trace
// RUN: FileCheck %s < %t.d/gpu_schedules_run_on_the_cpu.cpu.ll
//
// The CHECK lines show that each transformation has happened. The code of a kernel's tuned variant comes first in the
// IR, then that of its general one, and then their entries.
#include "check.hpp"

#include <numeric>

namespace {

// CHECK: xor i32 %{{[0-9]+}}, 1111
// CHECK-NEXT: xor i32 %{{[0-9]+}}, 1111
// CHECK-LABEL: @ferry_kernel_0_tuned(
void coarsened_updates_happen_once() {
  for (const int n : {1, 257, 131'072, 131'073, 140'001}) {
    std::vector<int> y = counting<int>(n + 2);
    ferry::offload(ferry::Range{-5, n - 5}, [&](int i) { y[i + 6] += i ^ 1111; });
    for (int k = 1; k <= n; ++k)
      REQUIRE(y[k] == k + ((k - 6) ^ 1111));
    REQUIRE(y.front() == 0 && y.back() == n + 1);
  }
}

// CHECK: xor i64 %{{[0-9]+}}, 2222
// CHECK-NEXT: xor i64 %{{[0-9]+}}, 2222
// CHECK-NEXT: xor i64 %{{[0-9]+}}, 2222
// CHECK-NEXT: xor i64 %{{[0-9]+}}, 2222
// CHECK-LABEL: @ferry_kernel_1_tuned(
void four_rows_share_their_weights() {
  const int rows = at_run_time(1029);
  const int cols = at_run_time(259);
  const std::vector<long> weights = counting<long>(at_run_time(3));
  const std::vector<long> in = counting<long>((rows + weights.size()) * cols);
  std::vector<long> out(long{rows} * cols, 1);
  ferry::offload(ferry::Shape{rows, cols}, [&](int row, int col) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (std::size_t k = 0; k < weights.size(); ++k)
      out[(row * cols) + col] += weights[k] * (in[((row + k) * cols) + col] ^ 2222);
  });
  for (long cell = 0; cell < std::ssize(out); ++cell)
    REQUIRE(out[cell] == 1 + ((cell + cols) ^ 2222) + (2 * ((cell + (2L * cols)) ^ 2222)));
}

/// A grid that is too small for the tuned variant leaves the launch to the general one, which loops over it.
void three_dimensions_on_any_grid() {
  const int ny = at_run_time(45);
  const int nx = at_run_time(67);
  const ferry::Shape shape{ferry::Range{2, 49}, ny, nx};
  for (const auto& space : {shape, shape.block(3, 5, 7), shape.block(2, 2, 8).grid(3, 1, 2)}) {
    std::vector<int> cells(47L * ny * nx);
    ferry::offload(
        space, [&](int z, int y, int x) { cells[((((z - 2) * ny) + y) * nx) + x] += (z * 10'000) + (y * 100) + x; });
    for (int cell = 0; cell < std::ssize(cells); ++cell)
      REQUIRE(cells[cell] == (((cell / nx / ny) + 2) * 10'000) + (cell / nx % ny * 100) + (cell % nx));
  }
}

// One branch tests two subscripts for each of two indices. The second gather's chain of checks is long enough to have
// its subscripts computed again after the branch.
// CHECK-LABEL: @ferry_kernel_2_tuned(
// CHECK: [[TWO:%[0-9]+]] = select i1 %{{[0-9]+}}, i1 %{{[0-9]+}}, i1 false
// CHECK-NEXT: [[THREE:%[0-9]+]] = select i1 [[TWO]], i1 %{{[0-9]+}}, i1 false
// CHECK-NEXT: [[FOUR:%[0-9]+]] = select i1 [[THREE]], i1 %{{[0-9]+}}, i1 false
// CHECK-NEXT: br i1 [[FOUR]]
// CHECK-LABEL: @ferry_kernel_3_tuned(
// CHECK-COUNT-19: select i1 %{{[0-9]+}}, i1 %{{[0-9]+}}, i1 false
// CHECK-LABEL: @ferry_kernel_4_tuned(
void batched_checks_name_the_first_fault() {
  const int n = 140'001;
  const std::vector<int> x = counting<int>(n + 40);
  std::vector<int> at = counting<int>(n);
  std::vector<int> y(n);
  const auto gather = [&] { ferry::offload(n, [&](int i) { y[i] = x[at[i]] + x[at[i] + 39]; }); };
  const auto gather_down = [&] {
    ferry::offload(n, [&](int i) {
      const auto add_up = [&]<int... K>(std::integer_sequence<int, K...>) { return (... + x[at[i] + 38 - (2 * K)]); };
      y[i] = add_up(std::make_integer_sequence<int, 20>());
    });
  };
  gather();
  REQUIRE(std::ranges::equal(y, at, {}, {}, [](int i) { return (2 * i) + 39; }));
  gather_down();
  REQUIRE(std::ranges::equal(y, at, {}, {}, [](int i) { return (20 * i) + 380; }));

  // These are a thread's first index, its second, and the only index of one of the last threads.
  for (const int bad : {7, n - 1, 70'100}) {
    const std::string index = "index " + std::to_string(bad) + ":";
    at[bad] = n + 70;
    require_error({"subscript 140071 ", index}, gather);
    at[bad] = n + 31;
    require_error({"subscript 140071 ", index}, gather);
    at[bad] = -29; // Of the subscripts 9, 7, 5 and so on, the sixth is the first that is out of bounds.
    require_error({"subscript -1 ", index}, gather_down);
    at[bad] = bad;
  }
}

// The CHECK lines for the fused entry are at the end of the file, as it is in the IR.
// TRACE: one kernel
void fused_launches_are_coarsened() {
  const int n = 140'001;
  const std::vector<int> x = counting<int>(n);
  std::vector<int> y(n, 1);
  std::vector<int> z(n, 2);
  // The first round does not fuse, since the copy of `z` to the device comes between its launches.
  for (int round = 0; round < 2; ++round) {
    ferry::offload(n, [&](int i) { y[i] += x[i] ^ 4444; });
    ferry::offload(n, [&](int i) { z[i] += y[i] * 3; });
  }
  for (int i = 0; i < n; ++i)
    REQUIRE(y[i] == 1 + (2 * (i ^ 4444)) && z[i] == 8 + (9 * (i ^ 4444)));
}

// On 3 blocks, each thread takes several batches and then single indices. A block of 70 threads ends within a warp.
// CHECK-LABEL: @ferry_kernel_6_tuned(
// CHECK-COUNT-5: xor i64 %{{[0-9]+}}, 5555
// CHECK: call i32 %{{[0-9]+}}(i32 %{{[0-9]+}}, i32 %{{[0-9]+}})
// CHECK: define internal
// CHECK-LABEL: @ferry_kernel_7_tuned(
void reductions_go_through_warps_and_blocks() {
  const int n = 10'007;
  const std::vector<long> x = counting<long>(n);
  const ferry::Shape shape{n};
  for (const auto& space : {shape, shape.grid(3), shape.block(70), shape.block(5).grid(1500)}) {
    long sum = 1;
    ferry::offload(space, [&](int i, ferry::Sum<long> total) { total += x[i] ^ 5555; }, sum);
    REQUIRE(sum == std::accumulate(x.begin(), x.end(), 1L, [](long total, long v) { return total + (v ^ 5555); }));
  }
}

// Each round overwrites tiles that other warps have read, so a barrier too few would show. Two of its four are left.
// CHECK-COUNT-2: call void %{{[0-9]+}}()
// CHECK-NOT: call void %{{[0-9]+}}()
// CHECK: define internal
// CHECK-LABEL: @ferry_kernel_8_tuned(
void teams_keep_the_barriers_that_they_need() {
  const int rounds = at_run_time(3);
  const std::vector<int> x = counting<int>(96UL * 5);
  std::vector<int> y(x.size());
  ferry::offload(5, [&](ferry::Team<96> team) {
    int mine = x[team.index()];
    for (int round = 0; round < rounds; ++round) {
      const auto values = team.share(mine);
      const auto doubled = team.share(2 * mine);
      mine = values[95 - team.rank()] + doubled[(team.rank() + 40) % 96];
    }
    y[team.index()] = mine;
  });
  std::vector<int> wanted = x;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> old = wanted;
    for (int k = 0; k < std::ssize(old); ++k)
      wanted[k] = old[(k / 96 * 96) + 95 - (k % 96)] + (2 * old[(k / 96 * 96) + (((k % 96) + 40) % 96)]);
  }
  REQUIRE(y == wanted);
}

// CHECK: xor i32 %{{[0-9]+}}, 4444
// CHECK-NEXT: xor i32 %{{[0-9]+}}, 4444
// CHECK-LABEL: @ferry_fusion_0(

} // namespace

int main() {
  coarsened_updates_happen_once();
  four_rows_share_their_weights();
  three_dimensions_on_any_grid();
  batched_checks_name_the_first_fault();
  fused_launches_are_coarsened();
  reductions_go_through_warps_and_blocks();
  teams_keep_the_barriers_that_they_need();
}
