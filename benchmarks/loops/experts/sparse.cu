// A sparse matrix in CSR form times a vector. A group of `Lanes` threads shares each row.
#include "loops/experts/candidates.cuh"

namespace loops {
namespace {

constexpr int threads = 256;

/// With `Streams`, the matrix leaves the caches first, which keeps them for the vector.
template <bool Streams = false> __device__ double term(const Operands& d, int at) {
  const auto load = [](const auto* address) { return Streams ? __ldcs(address) : __ldg(address); };
  return load(d.u + at) * __ldg(d.v + load(d.indices + at));
}

template <int Lanes> __device__ void store_sum(const Operands& d, int row, double sum) {
#pragma unroll
  for (int mask = Lanes / 2; mask > 0; mask /= 2)
    sum += __shfl_xor_sync(~0U, sum, mask);
  if (threadIdx.x % Lanes == 0 && row < d.m)
    d.doubles[row] = sum;
}

template <int Lanes> __global__ void __launch_bounds__(threads) by_rows(Operands d) {
  constexpr int in_flight = 4;
  const int row = (blockIdx.x * threads + threadIdx.x) / Lanes, end = d.starts[min(row + 1, d.m)];
  double sum = 0;
  for (int first = d.starts[min(row, d.m)] + threadIdx.x % Lanes; first < end; first += in_flight * Lanes) {
    double terms[in_flight];
#pragma unroll
    for (int s = 0; s < in_flight; ++s) // A clamped load needs no branch, so they all start at once.
      terms[s] = term(d, min(first + s * Lanes, end - 1));
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      sum += first + s * Lanes < end ? terms[s] : 0;
  }
  store_sum<Lanes>(d, row, sum);
}

/// The block reads all its rows' entries in order, whatever their lengths, and passes the terms through shared memory.
template <int Lanes, bool Streams> __global__ void __launch_bounds__(threads) by_entries(Operands d) {
  constexpr int in_flight = 5, chunk = in_flight * threads, rows = threads / Lanes;
  __shared__ double terms[chunk];
  const int top = blockIdx.x * rows, row = top + threadIdx.x / Lanes;
  const int begin = d.starts[min(row, d.m)], end = d.starts[min(row + 1, d.m)], last = d.starts[min(top + rows, d.m)];
  double sum = 0;
  for (int first = d.starts[top]; first < last; first += chunk) {
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      terms[s * threads + threadIdx.x] = term<Streams>(d, min(first + s * threads + int(threadIdx.x), last - 1));
    __syncthreads();
    for (int at = max(begin, first) + threadIdx.x % Lanes; at < min(end, first + chunk); at += Lanes)
      sum += terms[at - first];
    __syncthreads();
  }
  store_sum<Lanes>(d, row, sum);
}

template <int... Lanes> Candidates with_lanes(Operands d) {
  const auto candidate = [d](const char* order, int lanes, void (*kernel)(Operands)) {
    return Candidate{named("CUDA", lanes, "lanes by", order),
                     [=] { kernel<<<ceil_div(d.m, threads / lanes), threads>>>(d); }};
  };
  return {candidate("rows", Lanes, by_rows<Lanes>)..., candidate("entries", Lanes, by_entries<Lanes, false>)...,
          candidate("streamed entries", Lanes, by_entries<Lanes, true>)...};
}

} // namespace

Candidates sparse_candidates(Operands d) { return with_lanes<1, 2, 4, 8>(d); }

} // namespace loops
