// Each kernel is free of races for some values, where it must give the serial result, and is refused for others.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

namespace {

using Cells = std::span<long>;

constexpr int rows = 10;

/// The kernel takes a row, a column, the pitch, a number and the cells.
void decide(int cols, int safe, int racy, const auto& kernel, int line = __builtin_LINE()) {
  std::vector<long> got = counting<long>(static_cast<std::size_t>(rows) * cols);
  std::vector<long> wanted = got;
  const auto launch = [&](int number) { ferry::offload(ferry::Shape{rows, cols}, kernel, cols, number, got); };
  require_error({"has a race"}, [&] { launch(racy); }, __FILE__, line);
  launch(safe);
  for (int row = 0; row < rows; ++row)
    for (int col = 0; col < cols; ++col)
      kernel(row, col, cols, safe, wanted);
  report_unless(got == wanted, "the serial result", __FILE__, line);
}

void guards_with_holes(int cols) {
  decide(cols, 3, 4, [](int row, int col, int n, int pivot, Cells a) { // Floyd and Warshall's step.
    if (row != pivot && col != pivot)
      a[(row * n) + col] += a[(row * n) + 3] - a[(3 * n) + col];
  });
  decide(cols, 1, 0, [](int row, int col, int n, int inset, Cells a) {
    if (col == 0 || col == n - 1 || row == 0 || row == rows - 1)
      a[(row * n) + col] = a[(std::clamp(row, inset, rows - 2) * n) + std::clamp(col, 1, n - 2)];
  });
  decide(cols, 4, 5, [](int row, int col, int n, int from, Cells a) {
    if (col == 0 || col == 5 || col == 9)
      a[(row * n) + col] = a[(row * n) + from];
  });
  decide(cols, 5, 4, [](int row, int col, int n, int from, Cells a) {
    switch (col) {
    case 0:
    case 5:
      break;
    default:
      a[(row * n) + col] += a[(row * n) + from];
    }
  });
}

void addresses_that_are_choices(int cols) {
  decide(cols, 0, 1,
         [](int row, int col, int n, int first, Cells a) { a[(row * n) + (col + 1 < n ? col + 1 : first)] = col; });
  decide(cols, 1, 2, [](int row, int col, int n, int back, Cells a) {
    a[(row * n) + (row % 2 == 1 ? n - back - col : col)] = col;
  });
}

void remainders_and_bits(int cols) {
  decide(cols, 1, 2, [](int row, int col, int n, int step, Cells a) { // Red and black, on a torus.
    if ((row + col) % 2 == 0)
      a[(row * n) + col] = a[(row * n) + ((col + step) % n)] + a[((row + rows - 1) % rows * n) + col];
  });
  decide(cols, 1, 2, [](int row, int col, int n, int step, Cells a) {
    if (row >= step && ((row ^ col) & 1) != 0)
      a[(row * n) + col] = a[((row - step) * n) + col];
  });
  decide(cols, 4, 2, [](int row, int col, int n, int bit, Cells a) { // A butterfly.
    if ((col & 4) == 0)
      std::swap(a[(row * n) + col], a[(row * n) + (col ^ bit)]);
  });
}

} // namespace

int main() {
  for (const int cols : {16, 1000}) {
    guards_with_holes(cols);
    addresses_that_are_choices(cols);
    remainders_and_bits(cols);
  }
}
