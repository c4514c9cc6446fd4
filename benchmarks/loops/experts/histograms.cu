// Histograms, of counts if the bins are `int` and of weights if they are `float`.
#include "loops/experts/candidates.cuh"

#include <cub/device/device_histogram.cuh>

namespace loops {
namespace {

constexpr int threads = 512;

/// A block has `Copies` histograms in shared memory. They are interleaved, so with 32 no two lanes meet in a bank.
/// With one for each thread, it needs no atomics.
template <class T, int Copies> __global__ void __launch_bounds__(threads) tally(Operands d, T* totals) {
  extern __shared__ int memory[];
  T* copies = reinterpret_cast<T*>(memory);
  for (int cell = threadIdx.x; cell < d.n * Copies; cell += threads)
    copies[cell] = 0;
  __syncthreads();

  const auto add = [&](int bin, T amount) {
    T& cell = copies[bin * Copies + threadIdx.x % Copies];
    if constexpr (Copies == threads)
      cell += amount;
    else
      atomicAdd(&cell, amount);
  };
  constexpr int in_flight = std::is_same_v<T, float> ? 2 : 4;
  const int count = d.m / 4;
  for (int first = blockIdx.x * in_flight * threads + threadIdx.x; first < count;
       first += gridDim.x * in_flight * threads) {
    int4 bins[in_flight];
    float4 weights[in_flight];
#pragma unroll
    for (int s = 0; s < in_flight; ++s) {
      const int i = min(first + s * threads, count - 1);
      bins[s] = __ldg(reinterpret_cast<const int4*>(d.indices) + i);
      weights[s] = std::is_same_v<T, float> ? load4(d.a, i) : float4{1, 1, 1, 1};
    }
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      if (first + s * threads < count) {
        add(bins[s].x, weights[s].x);
        add(bins[s].y, weights[s].y);
        add(bins[s].z, weights[s].z);
        add(bins[s].w, weights[s].w);
      }
  }
  __syncthreads();

  for (int bin = threadIdx.x; bin < d.n; bin += threads) {
    T total = 0;
#pragma unroll 8
    for (int copy = 0; copy < Copies; ++copy)
      total += copies[bin * Copies + (copy + bin) % Copies];
    atomicAdd(&totals[bin], total);
  }
}

template <class T, int... Copies> Candidates tallies(Operands d, T* totals) {
  Candidates all;
  const auto add = [&](int copies, void (*kernel)(Operands, T*)) {
    const int bytes = d.n * copies * sizeof(T);
    if (bytes > 48 << 10)
      return;
    for (const int per_multiprocessor : {2, 4}) {
      const int blocks = per_multiprocessor * multiprocessors();
      all.push_back({named("CUDA", copies, "copies", blocks, "blocks"), [=] {
                       check(cudaMemsetAsync(totals, 0, d.n * sizeof(T)));
                       kernel<<<blocks, threads, bytes>>>(d, totals);
                     }});
    }
  };
  (add(Copies, tally<T, Copies>), ...);
  return all;
}

} // namespace

Candidates histogram_candidates(Loop loop, Operands d) {
  if (loop == Loop::weighted_histogram)
    return tallies<float, 1, 8, 32, threads>(d, d.floats);
  Candidates all = tallies<int, 1, 8, 32, threads>(d, d.ints);
  all.push_back({named("CUB", "HistogramEven"), [d] {
                   std::size_t bytes = scratch_bytes;
                   check(
                       cub::DeviceHistogram::HistogramEven(d.scratch, bytes, d.indices, d.ints, d.n + 1, 0, d.n, d.m));
                 }});
  return all;
}

} // namespace loops
