// Products, and loops of the same shape, with tiles in shared memory and in registers.
#include "loops/experts/candidates.cuh"

#include <cmath>

namespace loops {
namespace {

/// `neutral` starts each result, and pads both operands beyond their depth.
struct Product {
  static constexpr bool is_b_transposed = false;
  static constexpr float neutral = 0;
  __device__ static float step(float sum, float a, float b) { return fmaf(a, b, sum); }
  __device__ static float4 finish(float4 sums, int, const Operands&) { return sums; }
};

struct DenseLayer : Product {
  __device__ static float4 finish(float4 sums, int column, const Operands& d) {
    const float4 b = load4(d.c, column / 4);
    return {fmaxf(sums.x + b.x, 0), fmaxf(sums.y + b.y, 0), fmaxf(sums.z + b.z, 0), fmaxf(sums.w + b.w, 0)};
  }
};

struct MinPlus : Product {
  static constexpr float neutral = INFINITY;
  __device__ static float step(float shortest, float a, float b) { return fminf(shortest, a + b); }
};

/// It subtracts first, as the plain loop does. |a|² + |b|² - 2ab is quicker, but loses the distances of close points.
struct Distance : Product {
  static constexpr bool is_b_transposed = true;
  __device__ static float step(float sum, float a, float b) { return fmaf(a - b, a - b, sum); }
};

/// One thread's share of an operand's tile, on its way from global to shared memory.
template <int Extent, int Depth, int Threads, bool IsDepthContiguous> struct Transfer {
  using Tile = float[Depth][Extent + 4]; ///< The padding spreads the transposing stores over the banks.
  static constexpr int count = Extent * Depth / 4 / Threads;
  static constexpr int per_line = (IsDepthContiguous ? Depth : Extent) / 4;
  static_assert(count * Threads * 4 == Extent * Depth);

  /// Beyond the matrix's extent it repeats the edge, since those results are never stored.
  __device__ void load(const float* matrix, int extent, int depth, int origin, int first, float neutral) {
#pragma unroll
    for (int s = 0; s < count; ++s) {
      const int line = (threadIdx.x + s * Threads) / per_line, along = (threadIdx.x + s * Threads) % per_line * 4;
      const int k = first + (IsDepthContiguous ? along : line);
      const int at =
          IsDepthContiguous ? min(origin + line, extent - 1) * depth + k : k * extent + min(origin + along, extent - 4);
      held[s] =
          k < depth ? __ldg(reinterpret_cast<const float4*>(matrix + at)) : float4{neutral, neutral, neutral, neutral};
    }
  }

  __device__ void store(Tile& tile) const {
#pragma unroll
    for (int s = 0; s < count; ++s) {
      const int line = (threadIdx.x + s * Threads) / per_line, along = (threadIdx.x + s * Threads) % per_line * 4;
      if constexpr (IsDepthContiguous) {
        tile[along][line] = held[s].x;
        tile[along + 1][line] = held[s].y;
        tile[along + 2][line] = held[s].z;
        tile[along + 3][line] = held[s].w;
      } else {
        store4(tile[line], along / 4, held[s]);
      }
    }
  }

  float4 held[count];
};

/// A thread has `Own` × 8 results, in squares of 4 × 4. The next tiles are loaded while it works on the present ones.
template <class Op, int Rows, int Cols, int Depth, int Own, int Blocks, int Threads = Rows / Own * Cols / 8>
__global__ void __launch_bounds__(Threads, Blocks) by_tiles(Operands d) {
  using Left = Transfer<Rows, Depth, Threads, true>;
  using Right = Transfer<Cols, Depth, Threads, Op::is_b_transposed>;
  __shared__ __align__(16) typename Left::Tile lefts[2];
  __shared__ __align__(16) typename Right::Tile rights[2];
  constexpr int row_step = Rows / (Own / 4), col_step = Cols / 2, warps_across = Cols / 64;
  // A warp is 4 × 8 threads, so each of its loads from a tile takes one pass through the banks.
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int y = (warp / warps_across * 4 + lane / 8) * 4, x = (warp % warps_across * 8 + lane % 8) * 4;
  const int top = blockIdx.y * Rows, side = blockIdx.x * Cols;

  float results[Own][8];
#pragma unroll
  for (int cell = 0; cell < Own * 8; ++cell)
    results[cell / 8][cell % 8] = Op::neutral;
  Left left;
  Right right;
  const auto load = [&](int first) {
    left.load(d.a, d.m, d.k, top, first, Op::neutral);
    right.load(d.b, d.n, d.k, side, first, Op::neutral);
  };
  load(0);
  for (int first = 0, buffer = 0; first < d.k; first += Depth, buffer ^= 1) {
    left.store(lefts[buffer]);
    right.store(rights[buffer]);
    __syncthreads();
    load(first + Depth);
#pragma unroll
    for (int k = 0; k < Depth; ++k) {
      __align__(16) float a[Own], b[8];
#pragma unroll
      for (int s = 0; s < Own / 4; ++s)
        store4(a, s, reinterpret_cast<const float4&>(lefts[buffer][k][y + s * row_step]));
#pragma unroll
      for (int s = 0; s < 2; ++s)
        store4(b, s, reinterpret_cast<const float4&>(rights[buffer][k][x + s * col_step]));
#pragma unroll
      for (int cell = 0; cell < Own * 8; ++cell)
        results[cell / 8][cell % 8] = Op::step(results[cell / 8][cell % 8], a[cell / 8], b[cell % 8]);
    }
  }

#pragma unroll
  for (int i = 0; i < Own; ++i)
#pragma unroll
    for (int s = 0; s < 2; ++s) {
      const int row = top + y + i / 4 * row_step + i % 4, column = side + x + s * col_step;
      const float* four = results[i] + 4 * s;
      if (row < d.m && column < d.n)
        store4(d.floats, (row * d.n + column) / 4, Op::finish({four[0], four[1], four[2], four[3]}, column, d));
    }
}

template <class Op, int Rows, int Cols, int Depth, int Own, int Blocks> Candidate tiled(Operands d) {
  return {named("CUDA", Rows, "by", Cols, "by", Depth), [=] {
            const dim3 grid(ceil_div(d.n, Cols), ceil_div(d.m, Rows));
            by_tiles<Op, Rows, Cols, Depth, Own, Blocks><<<grid, Rows / Own * Cols / 8>>>(d);
          }};
}

template <class Op> Candidates tilings(Operands d) {
  return {tiled<Op, 128, 128, 8, 16, 2>(d), tiled<Op, 128, 128, 16, 8, 2>(d), tiled<Op, 64, 128, 8, 8, 3>(d),
          tiled<Op, 64, 128, 16, 8, 3>(d), tiled<Op, 64, 64, 16, 4, 5>(d)};
}

} // namespace

Candidates tile_candidates(Loop loop, Operands d) {
  switch (loop) {
  case Loop::dense_layer:
    return tilings<DenseLayer>(d);
  case Loop::min_plus:
    return tilings<MinPlus>(d);
  case Loop::distances:
    return tilings<Distance>(d);
  default: // The bare products are left to cuBLAS.
    return {};
  }
}

} // namespace loops
