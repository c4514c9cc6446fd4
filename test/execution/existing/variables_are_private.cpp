// Variables that are declared before the loop, as old C programs declare them.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

namespace {

struct Vector {
  float x, y, z;
};

struct Solver {
  std::vector<double> cells = std::vector<double>(500, 2);
  double square = 0;

  void step() {
    ferry::offload(cells.size(), [&](std::size_t i) {
      square = cells[i] * static_cast<double>(i);
      cells[i] = square + 1;
    });
  }
};

} // namespace

int main() {
  const int n = 300;
  const int m = at_run_time(7);
  std::vector<double> storage(1L * n * m);
  double* const a = storage.data();

  int j = -1;
  double t = -1;
  double* row = nullptr;
  ferry::offload(n, [&](int i) {
    row = a + (1L * i * m);
    t = 0;
    for (j = 0; j < m; ++j) {
      t += i + j;
      row[j] = t;
    }
  });
  REQUIRE(j == m && t == (7 * 299) + 21 && row == a + (299L * m) && storage[m + 2] == 6);

  // The last index that writes a variable wins, and one that none writes keeps its value.
  int unused = 42;
  std::vector<int> y(n);
  ferry::offload(ferry::Shape{n / 10, 10}, [&](int r, int c) {
    if (r > 20 || c > 3)
      return;
    for (j = 0; j < r; ++j)
      y[(r * 10) + c] += j;
    t = r + (c / 10.0);
    if (a[r] < 0)
      unused = c;
  });
  REQUIRE(j == 20 && t == 20.3 && unused == 42 && y[33] == 3);

  const std::vector<Vector> in(n, {.x = 1, .y = 2, .z = 3});
  std::vector<Vector> out(n);
  Vector v{};
  std::array<int, 4> corners{};
  ferry::offload(n, [&](int i) {
    v = in[i];
    v.y += static_cast<float>(i);
    out[i] = v;
    for (int k = 0; k < 4; ++k)
      corners[k] = i * k;
    y[i] = corners[1] + corners[3];
  });
  REQUIRE(out[5].y == 7 && out[5].z == 3 && v.y == 301 && y[10] == 40 && corners[2] == 598);

  // So is an array that only one setting uses, beside a write through a list.
  const std::vector<int> list = counting<int>(n);
  ferry::offload(n, [&](int i) {
    if (m != 7)
      return;
    for (int k = 0; k < 4; ++k)
      corners[k] = i + k;
    y[list[i]] = corners[2];
  });
  REQUIRE(y[10] == 12 && corners[1] == 300);

  Solver solver;
  solver.step();
  REQUIRE(solver.square == 998 && solver.cells[3] == 7);

  // Under a second name, the variable would miss the private copy's value.
  const int* const alias = &j;
  require_error({"race", "'j'"}, [&] {
    ferry::offload(at_run_time(1), [&](int i) {
      for (j = 0; j < m; ++j)
        a[(i * m) + j] = alias[i];
    });
  });
}
