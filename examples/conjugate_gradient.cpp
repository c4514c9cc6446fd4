// Solves Poisson's equation on a square by conjugate gradients, with a sparse matrix in compressed rows.
#include <ferry/ferry.hpp>

#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

using Vector = std::vector<double>;

struct SparseMatrix {
  std::vector<int> row_starts = {0};
  std::vector<int> columns;
  Vector values;

  /// Returns one row of the matrix times `x`. These subscripts depend on data, so the kernel checks them as it runs.
  [[nodiscard]] double row_times(int row, const Vector& x) const {
    double sum = 0;
    for (int k = row_starts[row]; k < row_starts[row + 1]; ++k)
      sum += values[k] * x[columns[k]];
    return sum;
  }
};

SparseMatrix five_point_stencil(int side) {
  SparseMatrix a;
  const auto add = [&](int row, int col, double value) {
    if (row >= 0 && row < side && col >= 0 && col < side) {
      a.columns.push_back((row * side) + col);
      a.values.push_back(value);
    }
  };
  for (int row = 0; row < side; ++row)
    for (int col = 0; col < side; ++col) {
      add(row, col, 4);
      for (const int step : {-1, 1}) {
        add(row + step, col, -1);
        add(row, col + step, -1);
      }
      a.row_starts.push_back(static_cast<int>(a.columns.size()));
    }
  return a;
}

/// Solves a x = b. The vectors stay on the device, and only two sums come back to the host in each iteration.
Vector solve(const SparseMatrix& a, const Vector& b, double tolerance) {
  const int n = static_cast<int>(b.size());
  ferry::Buffer<double> x(n);
  ferry::Buffer<double> residual(b);
  ferry::Buffer<double> product(n);
  Vector direction = b;
  const auto matrix = ferry::preload(a);
  const auto staged = ferry::preload_mut(direction);

  double error = 0;
  ferry::offload(n, [&](int i, ferry::Sum<double> sum) { sum += residual[i] * residual[i]; }, error);
  for (int iteration = 0; iteration < n && error > tolerance * tolerance; ++iteration) {
    double curvature = 0;
    ferry::offload(
        n,
        [&](int i, ferry::Sum<double> sum) {
          product[i] = a.row_times(i, direction);
          sum += direction[i] * product[i];
        },
        curvature);

    const double stride = error / curvature;
    double next_error = 0;
    ferry::offload(
        n,
        [&](int i, ferry::Sum<double> sum) {
          x[i] += stride * direction[i];
          residual[i] -= stride * product[i];
          sum += residual[i] * residual[i];
        },
        next_error);

    const double keep = next_error / error;
    ferry::offload(n, [&](int i) { direction[i] = residual[i] + (keep * direction[i]); });
    error = next_error;
  }
  return x.to_vector();
}

/// The argument, if there is one, is the number of points along a side.
int main(int argc, char** argv) {
  const int side = argc > 1 ? std::stoi(argv[1]) : 200;
  const SparseMatrix a = five_point_stencil(side);
  const Vector b(static_cast<std::size_t>(side) * side, 1);
  const Vector x = solve(a, b, 1e-7);

  bool is_right = true;
  for (int row = 0; row < side * side; ++row) // The host can call the function that the kernel used.
    is_right = is_right && std::abs(a.row_times(row, x) - b[row]) < 1e-6;
  std::printf("conjugate gradients on %s: %s\n", ferry::Device::current().name().c_str(),
              is_right ? "correct" : "WRONG");
  return is_right ? 0 : 1;
}
