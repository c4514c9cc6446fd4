// On a GPU these launches are large enough for a thread to take several indices, and their sizes leave some over.
// RUN: %build %s -o %t && %run %t
// RUN: %compile -O0 -g %s -o %t.o -fplugin-arg-ferry-arch=gfx90a
#include "check.hpp"

#include <array>

namespace {

void updates_in_place() {
  for (const int n : {400'000, 400'001, 1'000'003}) {
    std::vector<int> y = counting<int>(n + 2);
    ferry::offload(ferry::Range{-5, n - 5}, [&](int i) { y[i + 6] += (2 * y[i + 6]) + i; });
    ferry::offload(ferry::Shape{n}.block(1024), [&](int i) { y[i + 1] -= i; });
    for (int k = 1; k <= n; ++k)
      REQUIRE(y[k] == (3 * k) - 5);
    REQUIRE(y.front() == 0 && y.back() == n + 1);
  }
}

void sums_in_memory() {
  const int rows = at_run_time(1001);
  const int cols = at_run_time(403);
  const int depth = at_run_time(7);
  const std::vector<long> a = counting<long>(long{rows} * depth);
  const std::vector<long> b = counting<long>(long{depth} * cols);
  const auto product = [&](int row, int col, std::vector<long>& c) {
    for (int k = 0; k < depth; ++k)
      c[(row * cols) + col] += a[(row * depth) + k] * b[(k * cols) + col];
  };
  std::vector<long> got(long{rows} * cols, 1);
  std::vector<long> wanted = got;
  ferry::offload(ferry::Shape{rows, cols}, product, got);
  for (int cell = 0; cell < rows * cols; ++cell)
    product(cell / cols, cell % cols, wanted);
  REQUIRE(got == wanted);
}

void faults_name_their_index() {
  const int n = 500'001;
  const std::vector<int> x = counting<int>(n + 40);
  std::vector<int> at = counting<int>(n);
  std::vector<int> y(n);
  const auto gather = [&] { ferry::offload(n, [&](int i) { y[i] = x[at[i]]; }); };
  const auto gather_many = [&] {
    ferry::offload(n, [&](int i) {
      int sum = 0;
#pragma unroll
      for (int k = 0; k < 20; ++k)
        sum += x[at[i] + (k * 2)];
      y[i] = sum;
    });
  };
  gather();
  REQUIRE(y == at);
  gather_many();
  for (int i = 0; i < n; ++i)
    REQUIRE(y[i] == (20 * i) + 380);

  for (const int bad : {7, (n / 4) + 999, (n / 2) + 999, n - 1}) {
    const std::string index = std::to_string(bad);
    at[bad] = n + 70;
    require_error({"500071", index}, gather);
    at[bad] = n + 31; // The sixth subscript is the first that is too large.
    require_error({"500042", index}, gather_many);
    at[bad] = bad;
  }
}

void small_and_large_histograms() {
  const int n = 3'000'017;
  std::array<int, 5> few{1};
  std::array<int, 40> many{};
  ferry::offload(
      n,
      [](int i, ferry::Sum<std::array<int, 5>> small, ferry::Sum<std::array<int, 40>> large) {
        small[i % 5] += 2;
        large[i % 40] -= 1;
      },
      few, many);
  REQUIRE(few == std::array{1'200'009, 1'200'008, 1'200'006, 1'200'006, 1'200'006});
  REQUIRE(many[16] == -75'001 && many[17] == -75'000);
  require_error({"5"}, [&] { ferry::offload(n, [](int i, ferry::Sum<std::array<int, 5>> s) { s[i % 6] += 1; }, few); });
}

} // namespace

int main() {
  updates_in_place();
  sums_in_memory();
  faults_name_their_index();
  small_and_large_histograms();
}
