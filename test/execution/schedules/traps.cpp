// What schedules must leave as it is. The launches that have a seed go through the legal schedules at random.
// RUN: %build -g %s -o %t && %run %t && %run FERRY_SCHEDULE_SEED=1 %t
// Each target has its own schedules, and libomptarget must not complain that an image lacks those of another.
// RUN: env FERRY_DEVICE=cpu %t 2>&1 | count 0
// RUN: %build %s -o %t %{cpu} -fplugin-arg-ferry-cpu-schedule=gpu
// RUN: env FERRY_DEVICE=cpu FERRY_SCHEDULE_SEED=2 FERRY_TRACE=1 %t 2> %t.trace && FileCheck %s < %t.trace
// CHECK-DAG: schedule 'spread'
// CHECK-DAG: schedule 'tiled'
// CHECK-DAG: schedule 'widened'
// CHECK-DAG: schedule 'binned'
// CHECK-DAG: schedule 'turned'
// CHECK-DAG: schedule 'streamed'
#include "check.hpp"

#include <span>

namespace {

constexpr int launches = 4;

/// Numbers whose sum rounds differently in each order.
std::vector<float> uneven(int count) {
  std::vector<float> numbers(count);
  for (int k = 0; k < count; ++k)
    numbers[k] = static_cast<float>((k * 7919) % 1013) / (k % 5 == 0 ? 0.03F : 997);
  return numbers;
}

void order_that_matters_is_kept(int rows, int cols) {
  const std::vector<float> x = uneven(rows * cols);
  const auto row = [&](int r, std::vector<float>& y) {
    float sum = 0;
    float lost = 0;
    for (int c = 0; c < cols; ++c) {
      const float term = x[(r * cols) + c] - lost;
      const float next = sum + term;
      lost = (next - sum) - term;
      sum = next;
    }
    for (int c = 0; c < cols; ++c)
      y[(r * cols) + c] = sum += x[(r * cols) + c];
    for (int c = 1; c < cols; ++c)
      y[(r * cols) + c] -= y[(r * cols) + c - 1];
  };
  std::vector<float> wanted(x.size());
  for (int r = 0; r < rows; ++r)
    row(r, wanted);
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<float> got(x.size());
    ferry::offload(rows, row, got);
    REQUIRE(got == wanted);
  }
}

void products_fit_no_tile(int m, int n, int depth) {
  const std::vector<float> numbers = counting<float>((std::max(m, n) * depth) + 3);
  const auto a = std::span(numbers).subspan(1);
  const auto b = std::span(numbers).subspan(3);
  const auto cell = [&](int i, int j) {
    float least = INFINITY;
    for (int k = 0; k < depth; ++k)
      least = std::fmin(least, a[(i * depth) + k] - (2 * b[(k * n) + j]));
    return least;
  };
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<float> c((m * n) + 2, 7);
    ferry::offload(ferry::Shape{m, n}, [&](int i, int j) { c[1 + (i * n) + j] = cell(i, j); });
    for (int k = 0; k < m * n; ++k)
      REQUIRE(c[1 + k] == cell(k / n, k % n));
    REQUIRE(c.front() == 7 && c.back() == 7);
  }
}

/// The groups that get no row wait for the total, while the others go through a loop in which they meet.
void idle_groups_hold_up_nobody(int rows, int cols) {
  const std::vector<int> x(static_cast<std::size_t>(rows) * cols, 2);
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<int> y(x.size());
    int total = 0;
    ferry::offload(rows, [&](int r) {
      for (int c = 0; c < cols; ++c)
        y[(r * cols) + (c / 2)] += x[c];
      for (int c = 0; c < cols; ++c)
        total += x[(r * cols) + c];
    });
    REQUIRE(total == 2 * rows * cols && y[cols] == 4);
  }
}

void faults_name_the_index_as_written(int rows, int cols) {
  const std::vector<int> x(10, 1);
  std::vector<int> list(static_cast<std::size_t>(rows) * cols);
  list[(3 * cols) + 70] = 12;
  const auto fails = [&](std::string_view index, const auto& work) {
    for (int launch = 0; launch < launches; ++launch)
      require_error({index, "subscript 12"}, [&] {
        std::vector<int> y(list.size());
        work(y);
        ferry::wait();
      });
  };
  fails("index 3:", [&](auto& y) {
    ferry::offload(rows, [&](int r) {
      int sum = 0;
      for (int c = 0; c < cols; ++c)
        sum += x[list[(r * cols) + c]];
      y[r] = sum;
    });
  });
  fails("index 3:", [&](auto& y) {
    ferry::offload(rows, [&](int r) {
      for (int c = 0; c < cols; ++c)
        y[(r * cols) + c] = x[list[(r * cols) + c]];
    });
  });
  fails("index 3:", [&](auto& y) {
    int total = 0;
    ferry::offload(rows, [&](int r) {
      int sum = 0;
      for (int c = 0; c < cols; ++c)
        sum += x[list[(r * cols) + c]];
      total += y[r] = sum;
    });
  });
  fails("index (70, 3):", [&](auto& y) {
    ferry::offload(ferry::Shape{cols, rows}, [&](int c, int r) { y[(r * cols) + c] = x[list[(r * cols) + c]]; });
  });
  const std::string flat = "index " + std::to_string((3 * cols) + 70) + ":";
  fails(flat, [&](auto& /*y*/) {
    std::vector<int> bins(10);
    ferry::offload(list.size(), [&](std::size_t k) { ++bins[list[k]]; });
    REQUIRE(bins[0] < 0);
  });
  fails(flat, [&](auto& y) { ferry::offload(list.size(), [&](std::size_t k) { y[0] += x[list[k]]; }); });
}

} // namespace

int main() {
  order_that_matters_is_kept(at_run_time(5), at_run_time(300));
  products_fit_no_tile(at_run_time(67), at_run_time(41), at_run_time(19));
  idle_groups_hold_up_nobody(at_run_time(5), at_run_time(131));
  faults_name_the_index_as_written(at_run_time(6), at_run_time(130));
}
