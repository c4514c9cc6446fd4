// What schedules must leave as it is. The launches that have a seed go through the legal schedules at random.
// REDEFINE: %{and-spirv} = ,spirv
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
// CHECK-DAG: schedule 'collapsed'
// CHECK-DAG: schedule 'gathered'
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

void nests_keep_their_first_extreme(int channels, int planes, int cols) {
  std::vector<int> x(static_cast<std::size_t>(channels) * planes * cols);
  for (int c = 0; c < channels; ++c)
    x[((channels + c) * cols) + cols - 1 - c] = x[(((2 * channels) + c) * cols) + 1] = 9;
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<int> where(channels);
    ferry::offload(channels, [&](int c) {
      int most = -1;
      for (int p = 0; p < planes; ++p)
        for (int k = 0; k < cols; ++k)
          if (const int value = x[(((p * channels) + c) * cols) + k]; value > most) {
            most = value;
            where[c] = (p * 1000) + k;
          }
    });
    for (int c = 0; c < channels; ++c)
      REQUIRE(where[c] == 1000 + cols - 1 - c);
  }
}

void a_shared_extreme_keeps_its_first_place(int rows, int cols) {
  std::vector<int> x(static_cast<std::size_t>(rows) * cols, 1);
  x[cols + 5] = x[cols + 64] = x[cols + 256] = 7;
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<int> sums(rows);
    int most = -1;
    int where = -1;
    ferry::offload(rows, [&](int r) {
      for (int c = 0; c < cols; ++c) {
        sums[r] += x[(r * cols) + c];
        if (x[(r * cols) + c] > most) {
          most = x[(r * cols) + c];
          where = c;
        }
      }
    });
    REQUIRE(where == 5 && sums[1] == cols + 18);
  }
}

void colliding_updates_all_count(int rows, int cols) {
  struct Cell {
    std::int64_t wide = 0;
    float light = 0;
    bool operator==(const Cell&) const = default;
  };
  const std::vector<int> x = counting<int>(static_cast<std::size_t>(rows) * cols);
  const auto by_key = [&](int k, std::vector<Cell>& cells) {
    Cell& cell = cells[x[k] % 7 == 0 ? x[k] % cells.size() : 1];
    cell.wide -= (x[k] % 3 == 0 ? -0x1234'5678'9abcL : 0xffff'fff0L);
    cell.light += static_cast<float>(x[k] % 3);
  };
  for (const int count : {5, 20'000}) { // Shared memory has room only for the first.
    std::vector<Cell> wanted(count);
    for (int k = 0; k < rows * cols; ++k)
      by_key(k, wanted);
    std::vector<Cell> got(count);
    ferry::offload(rows * cols, by_key, got);
    REQUIRE(got == wanted);
  }
  for (int launch = 0; launch < launches; ++launch) {
    std::vector<int> down(cols, 1);
    std::vector<int> across(rows, 1);
    ferry::offload(ferry::Shape{rows, cols}, [&](int r, int c) { down[c] -= x[(r * cols) + c] % cols; });
    ferry::offload(ferry::Shape{rows, cols}, [&](int r, int c) { across[r] += x[(r * cols) + c] / cols; });
    for (int c = 0; c < cols; ++c)
      REQUIRE(down[c] == 1 - (rows * c));
    for (int r = 0; r < rows; ++r)
      REQUIRE(across[r] == 1 + (cols * r));
  }
}

/// The loops keep the best key rather than read it again, and count their rounds beforehand.
void skipped_reads_still_fault(int cols) {
  const std::vector<int> x = counting<int>(cols);
  const auto search = [&](int start, int step, std::size_t visible) {
    std::vector<int> best(2);
    ferry::offload(2, [&](int r) {
      int own = start;
      for (int c = 1; c < cols; c += step)
        own = x[c] > x[own] ? c : own;
      for (int c = 1; c < cols; ++c)
        best[r] = x[c] > std::span(x).first(visible)[best[r]] ? c : best[r];
      best[r] += own;
    });
    return best[1];
  };
  for (int launch = 0; launch < launches; ++launch) {
    REQUIRE(search(0, 1, cols) == 2 * (cols - 1));
    require_error({"subscript 999"}, [&] { REQUIRE(search(999, 1, cols) < 0); });
    require_error({"subscript -1"}, [&] { REQUIRE(search(0, -1, cols) < 0); });
    require_error({"subscript 50"}, [&] { REQUIRE(search(0, 1, 50) < 0); });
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
  nests_keep_their_first_extreme(at_run_time(3), at_run_time(4), at_run_time(45));
  a_shared_extreme_keeps_its_first_place(at_run_time(3), at_run_time(300));
  colliding_updates_all_count(at_run_time(70), at_run_time(37));
  skipped_reads_still_fault(at_run_time(100));
  faults_name_the_index_as_written(at_run_time(6), at_run_time(130));
}
