// The programs' data, and their results from serial loops.

#include <ferry/shape.hpp>

#include <random>

namespace {

void serially(ferry::Range range, const auto& body) {
  for (auto i = range.begin; i < range.end; ++i)
    body(i);
}
void serially(std::size_t count, const auto& body) { serially(ferry::Range{0, count}, body); }
void serially(ferry::Shape<2> shape, const auto& body) {
  serially(shape[0], [&](auto row) { serially(shape[1], [&](auto col) { body(row, col); }); });
}

} // namespace

#define LOOP serially
#include "steps/programs.hpp"

namespace steps {

Outcome run_serially(Program program, Size size) { return run(program, size); }

std::vector<double> first_values(std::size_t count) {
  std::mt19937 random(count);
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution()(random); });
  return values;
}

Laplacian::Laplacian(int n) {
  for (int row = 0; row < n * n; ++row) {
    for (const int column : {row - n, row - 1, row, row + 1, row + n})
      if (column >= 0 && column < n * n && (column / n == row / n || column % n == row % n)) {
        columns.push_back(column);
        entries.push_back(column == row ? 4 : -1);
      }
    starts.push_back(static_cast<int>(columns.size()));
  }
}

} // namespace steps
