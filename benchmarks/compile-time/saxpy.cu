#include "cuda_support.cuh"

#include <cstdio>

__global__ void saxpy(int n, const float* x, float* y) {
  if (const int i = this_index(); i < n)
    y[i] += 2 * x[i];
}

int main() {
  const DeviceArray x(std::vector<float>(1000, 3));
  const DeviceArray y(std::vector<float>(1000, 1));
  saxpy<<<blocks_for(1000), block>>>(1000, x.data, y.data);
  std::printf("%g\n", y.to_vector().back());
}
