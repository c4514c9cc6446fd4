#include "cuda_support.cuh"

#include <cmath>
#include <iostream>
#include <utility>

constexpr int side = 256;

__global__ void fill(double* u) { u[this_index()] = std::sin(0.01 * this_index()); }

__global__ void relax(const double* from, double* to) {
  const int row = blockIdx.x, col = threadIdx.x, k = this_index();
  const bool is_edge = row == 0 || row == side - 1 || col == 0 || col == side - 1;
  to[k] = is_edge ? from[k] : 0.25 * (from[k - 1] + from[k + 1] + from[k - side] + from[k + side]);
}

__global__ void sum_squares(const double* u, double* total) { add_to(total, u[this_index()] * u[this_index()]); }

int main() {
  const std::vector<double> zeros(side * side);
  DeviceArray u(zeros), next(zeros), total(std::vector<double>(1));
  fill<<<side, side>>>(u.data);
  for (int step = 0; step < 100; ++step) {
    relax<<<side, side>>>(u.data, next.data);
    std::swap(u.data, next.data);
  }
  sum_squares<<<side, side>>>(u.data, total.data);
  std::cout << std::sqrt(total.to_vector()[0]) << '\n';
}
