// The sums of a matrix's columns.
#include "loops/experts/candidates.cuh"

#include <algorithm>

namespace loops {
namespace {

constexpr int most_threads = 512;

/// A thread has four columns, and the blocks take turns down the rows. Each block adds its sums to the result.
__global__ void __launch_bounds__(most_threads) sum_columns(Operands d) {
  __shared__ float4 sums[most_threads];
  const int width = d.n / 4, column = blockIdx.x * blockDim.x + threadIdx.x;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, step = gridDim.y * blockDim.y;
  float4 sum{};
  const auto add = [&](float4 x) { sum = {sum.x + x.x, sum.y + x.y, sum.z + x.z, sum.w + x.w}; };
  constexpr int in_flight = 4;
  for (int row = blockIdx.y * blockDim.y + threadIdx.y; row < d.m && column < width; row += in_flight * step) {
    float4 x[in_flight];
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      x[s] = row + s * step < d.m ? load4(d.a, (row + s * step) * width + column) : float4{};
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      add(x[s]);
  }
  sums[thread] = sum;
  __syncthreads();
  if (const int own = 4 * blockIdx.x * blockDim.x + thread; thread < 4 * blockDim.x && own < d.n) {
    float total = 0;
    for (int y = 0; y < blockDim.y; ++y)
      total += reinterpret_cast<const float*>(sums)[4 * y * blockDim.x + thread];
    atomicAdd(&d.floats[own], total);
  }
}

} // namespace

Candidates column_candidates(Operands d) {
  Candidates all;
  for (const int widest : {32, 128})
    for (const int per_multiprocessor : {2, 3, 4, 16}) {
      const int width = std::min(d.n / 4, widest), across = ceil_div(d.n / 4, width);
      const dim3 block(width, most_threads / width);
      const dim3 grid(across, std::max(per_multiprocessor * multiprocessors() / across, 1));
      all.push_back({named("CUDA", 4 * width, "columns", grid.y, "slices"), [=] {
                       check(cudaMemsetAsync(d.floats, 0, d.n * sizeof(float)));
                       sum_columns<<<grid, block>>>(d);
                     }});
    }
  return all;
}

} // namespace loops
