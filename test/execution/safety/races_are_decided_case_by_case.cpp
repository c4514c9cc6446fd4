// Each kernel is free of races for some values, where it must give the serial result, and is refused for others.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <numeric>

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

// These work on a whole row at once, so all indices but a row's first have nothing to do.
void variables_that_loops_change(int cols) {
  decide(cols, cols / 4, cols, [](int row, int col, int n, int width, Cells a) {
    int next = row * n;
    for (int part = 0; part < 4 && col == 0 && row < 5; ++part)
      for (int k = 0; k < width; ++k)
        a[next++] = part;
  });
  decide(cols, cols, cols + 1, [](int row, int col, int n, int candidates, Cells a) { // A list of neighbours.
    int count = 0;
    for (int k = 0; k < candidates && col == 0 && row < 5; ++k)
      if (a[(7 * n) + k] % 3 == 0)
        a[(row * n) + count++] = k;
  });
  decide(cols, cols, cols + 1, [](int row, int col, int n, int width, Cells a) {
    if (long* const first = &a[static_cast<std::size_t>(row) * n]; col == 0 && row < 5)
      std::iter_swap(first, std::max_element(first, first + width));
  });
  decide(cols, 1, -1, [](int row, int col, int n, int gap, Cells a) {
    for (int k = row + gap; k < rows && col == 0 && row > 0; ++k)
      std::swap(a[(row * n) + k], a[(k * n) + row]);
  });
  decide(cols, cols, cols + 1, [](int row, int col, int n, int total, Cells a) { // Shares that differ by one at most.
    const int first = (row * (n / rows)) + std::min(row, n % rows);
    for (int k = first; k < first + (n / rows) + (row < total % rows ? 1 : 0) && col == 0; ++k)
      a[k] = row;
  });
}

void tables_and_constant_shapes(int cols) {
  decide(cols, 3, 2, [](int row, int col, int n, int pitch, Cells a) {
    static constexpr std::array opposite = {0, 2, 1};
    for (int q = 0; q < 3 && col < n / 3; ++q)
      a[(row * n) + (col * pitch) + opposite[q]] = q;
  });
  decide(cols, cols, cols - 1, [](int row, int col, int /*n*/, int pitch, Cells a) {
    const std::array strides = {pitch, 1};
    const std::array place = {row, col};
    a[std::inner_product(place.begin(), place.end(), strides.begin(), 0)] = row;
  });

  std::vector<int> y(cols);
  ferry::offload(2, [&](int end) { y[end == 0 ? 0 : cols - 1] = end + 1; });
  ferry::offload(ferry::Shape{1, cols}, [&](int /*row*/, int col) { y[col] *= 2; });
  REQUIRE(y.front() == 2 && y.back() == 4);
}

/// These are held to their spans, so what the data could do in the worst case is no reason to refuse them.
void irregular_writes_within_a_span(int cols) {
  const std::vector<int> x = counting<int>(100UL * cols);
  std::vector<int> y(4UL * cols);
  ferry::offload(4, [&](std::size_t i) {
    std::ranges::copy_if(x, std::span(y).subspan(i * cols, cols).begin(), [](int value) { return value % 100 == 7; });
  });
  ferry::offload(4, [&](std::size_t i) {
    if (i != 3)
      *(std::span(y).subspan(i * cols, cols).begin() + x[i]) = -1;
  });
  REQUIRE(y[0] == -1 && y[1] == 107 && y[cols + 1] == -1 && y.back() == (100 * cols) - 93);
}

} // namespace

int main() {
  for (const int cols : {16, 1000}) {
    guards_with_holes(cols);
    addresses_that_are_choices(cols);
    remainders_and_bits(cols);
    variables_that_loops_change(cols);
    tables_and_constant_shapes(cols);
    irregular_writes_within_a_span(cols);
  }
}
