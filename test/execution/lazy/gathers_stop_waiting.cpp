// A launch whose indices are known to be in range need not wait, which must last only until they change.
// RUN: %build %s -o %t && %run FERRY_PROFILE=%t.json %t count-waits 2>&1 | FileCheck %s
// RUN: %run FERRY_PROFILE=%t.json %t count-waits of-rebuilt-lists 2>&1 | FileCheck %s --check-prefix=REBUILT
// RUN: %run %t

// CHECK-DAG: kernel 200 {{.*}} multiply
// CHECK-DAG: kernel 200 {{.*}} shift
// CHECK-DAG: wait {{[1-9]}} {{.*}}
// REBUILT: wait {{[1-9]}} {{.*}}
#include "check.hpp"

#include <span>

struct Sparse {
  std::vector<std::size_t> starts;
  std::vector<unsigned short> columns;
};

[[ferry::kernel]] void multiply(std::size_t row, const Sparse& matrix, std::span<const int> x, std::span<int> y) {
  for (std::size_t k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k)
    y[row] += x[matrix.columns[k]];
}

[[ferry::kernel]] void shift(std::size_t i, std::span<const int> at, int by, std::span<const int> x,
                             ferry::Region<int, ferry::Scatter> cell) {
  *cell += x[at[i] + by];
}

namespace {

constexpr std::size_t n = 1000;

void steady_indices() {
  const Sparse matrix{.starts = counting<std::size_t>(n + 1), .columns = counting<unsigned short>(n)};
  const std::vector<int> at = counting<int>(n);
  const std::vector<int> x(n + 1, 1);
  std::vector<int> y(n);
  for (int step = 0; step < 200; ++step) {
    ferry::offload<multiply>(n, matrix, x, y);
    ferry::offload<shift>(n, at, 1, x, ferry::region(y, ferry::Scatter{at}));
  }
  REQUIRE(all_equal(y, 400));
}

void rebuilt_indices() {
  std::vector<int> at(n);
  const std::vector<int> x = counting<int>(n);
  std::vector<int> y(n);
  for (int list = 0; list < 20; ++list) {
    std::ranges::fill(at, list);
    for (int step = 0; step < 10; ++step)
      ferry::offload(n, [&](std::size_t i) { y[i] += x[at[i]]; });
  }
  REQUIRE(all_equal(y, 1900));
}

enum class Change : std::uint8_t { by_host, by_kernel, other_window, other_array, smaller_source, larger_shift };

void the_first_stray_launch_throws(Change change, std::size_t size) {
  const std::vector<int> cells = counting<int>(size);
  std::vector<int> at = counting<int>(size + 1);
  std::vector<int> other(size, -1);
  const std::vector<int> x(size);
  std::vector<int> y(size);
  int step = 0;
  require_error({"'shift' failed"}, [&] {
    for (; step < 20; ++step) {
      const auto is = [&](Change wanted) { return step >= 10 && change == wanted; };
      if (is(Change::by_host))
        at[size - 2] = -1;
      if (is(Change::by_kernel))
        ferry::offload(1, [&](int) { at[3] = static_cast<int>(size); });
      const std::span<const int> indices =
          is(Change::other_array) ? other : std::span(at).subspan(is(Change::other_window) ? 1 : 0, size);
      if (step == 0) // So that both windows lie in one copy.
        ferry::offload(1, [&](int) { y[0] = at[0]; });
      ferry::offload<shift>(size, indices, is(Change::larger_shift) ? 1 : 0,
                            std::span(x).first(is(Change::smaller_source) ? size - 1 : size),
                            ferry::region(y, ferry::Scatter{cells}));
    }
  });
  REQUIRE(step == 10);
}

void steady_indices_may_be_wrong_for_some_data() {
  std::vector<int> at = counting<int>(300'000);
  at.back() = -5;
  const std::vector<int> x(at.size());
  std::vector<double> y(at.size());
  int step = 0;
  require_error({"subscript -5"}, [&] {
    for (; step < 20; ++step)
      ferry::offload(y.size(), [&](std::size_t i) { y[i] += y[i] < 10 ? 1 : x[at[i]]; });
  });
  REQUIRE(step == 10);
}

} // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 2)
    rebuilt_indices();
  else
    steady_indices();
  if (argc > 1)
    return 0;
  using enum Change;
  for (const Change change : {by_host, by_kernel, other_window, other_array, smaller_source, larger_shift})
    for (const std::size_t size : {n, 300 * n})
      the_first_stray_launch_throws(change, size);
  steady_indices_may_be_wrong_for_some_data();
}
