// Loops over the rows of a dense matrix. A group of `Lanes` threads shares each row.
#include "loops/experts/candidates.cuh"

#include <cmath>

namespace loops {
namespace {

template <int Lanes> constexpr int block_for = Lanes > 32 ? Lanes : 256;

template <int Lanes> __device__ int own_row() { return blockIdx.x * (block_for<Lanes> / Lanes) + threadIdx.x / Lanes; }

struct Best {
  float value;
  int place;
};

__device__ float exchange(float value, int mask) { return __shfl_xor_sync(~0U, value, mask); }
__device__ Best exchange(Best best, int mask) {
  return {exchange(best.value, mask), __shfl_xor_sync(~0U, best.place, mask)};
}

/// Gives each thread of a group the combination of all their values. The whole block must call it.
template <int Lanes, class Op, class T> __device__ T across_group(T value) {
  if constexpr (Lanes > 32) {
    __shared__ T of_warp[Lanes / 32];
    value = across_group<32, Op>(value);
    if (threadIdx.x % 32 == 0)
      of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[threadIdx.x % (Lanes / 32)];
    __syncthreads();
    return across_group<Lanes / 32, Op>(value);
  } else {
#pragma unroll
    for (int mask = Lanes / 2; mask > 0; mask /= 2)
      value = Op::combine(value, exchange(value, mask));
    return value;
  }
}

struct Max {
  __device__ static float combine(float a, float b) { return fmaxf(a, b); }
};

struct Sum {
  using Value = float;
  __device__ static float identity() { return 0; }
  __device__ static float combine(float a, float b) { return a + b; }
  __device__ static float take(float sum, float4 x, int, const Operands&) { return sum + ((x.x + x.y) + (x.z + x.w)); }
  __device__ static void store(float sum, int row, const Operands& d) { d.floats[row] = sum; }
};

struct Dot : Sum {
  __device__ static float take(float sum, float4 x, int j, const Operands& d) {
    const float4 y = load4(d.b, j);
    return sum + x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  }
};

struct ArgMax {
  using Value = Best;
  __device__ static Best identity() { return {-INFINITY, 0}; }
  __device__ static Best combine(Best a, Best b) {
    return b.value > a.value || (b.value == a.value && b.place < a.place) ? b : a;
  }
  __device__ static Best take(Best best, float4 x, int j, const Operands&) {
    const float values[] = {x.x, x.y, x.z, x.w};
#pragma unroll
    for (int e = 0; e < 4; ++e)
      if (values[e] > best.value)
        best = {values[e], 4 * j + e};
    return best;
  }
  __device__ static void store(Best best, int row, const Operands& d) { d.ints[row] = best.place; }
};

/// If the grid has a second dimension, each row is cut into that many pieces, which `join_pieces` combines.
template <class Op, int Lanes> __global__ void __launch_bounds__(block_for<Lanes>) fold_rows(Operands d, int piece) {
  constexpr int in_flight = 4;
  const int row = own_row<Lanes>(), lane = threadIdx.x % Lanes, width = d.n / 4;
  const int end = row < d.m ? min(width, int(blockIdx.y + 1) * piece) : 0;
  auto value = Op::identity();
  for (int first = blockIdx.y * piece + lane; first < end; first += in_flight * Lanes) {
    float4 x[in_flight];
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      if (const int j = first + s * Lanes; j < end)
        x[s] = load4(d.a, row * width + j);
#pragma unroll
    for (int s = 0; s < in_flight; ++s)
      if (const int j = first + s * Lanes; j < end)
        value = Op::take(value, x[s], j, d);
  }
  value = across_group<Lanes, Op>(value);
  if (lane != 0 || row >= d.m)
    return;
  if (gridDim.y == 1)
    Op::store(value, row, d);
  else
    static_cast<Op::Value*>(d.scratch)[row * gridDim.y + blockIdx.y] = value;
}

template <class Op> __global__ void join_pieces(Operands d, int pieces) {
  auto value = Op::identity();
  for (int piece = threadIdx.x; piece < pieces; piece += 32)
    value = Op::combine(value, static_cast<const Op::Value*>(d.scratch)[blockIdx.x * pieces + piece]);
  value = across_group<32, Op>(value);
  if (threadIdx.x == 0)
    Op::store(value, blockIdx.x, d);
}

template <class Op, int Lanes> void add_folds(Candidates& all, Operands d) {
  for (const int pieces : {1, 4, 16, 64}) {
    const int piece = ceil_div(d.n / 4, pieces);
    if (piece < Lanes || piece > 256 * Lanes || (pieces > 1 && (d.m > 1024 || Lanes < 128)))
      continue;
    all.push_back({named("CUDA", Lanes, "lanes", pieces, "pieces"), [=] {
                     const dim3 block(block_for<Lanes>), grid(ceil_div(d.m, block.x / Lanes), pieces);
                     fold_rows<Op, Lanes><<<grid, block>>>(d, piece);
                     if (pieces > 1)
                       join_pieces<Op><<<d.m, 32>>>(d, pieces);
                   }});
  }
}

template <class Op, int... Lanes> Candidates folds(Operands d) {
  Candidates all;
  (add_folds<Op, Lanes>(all, d), ...);
  return all;
}

__device__ float4 each(float4 x, auto f) { return {f(x.x), f(x.y), f(x.z), f(x.w)}; }

/// Softmax or layer norm. The row stays in registers, so it is read once and written once.
template <bool IsSoftmax, int Lanes, int Vectors>
__global__ void __launch_bounds__(block_for<Lanes>) normalise_rows(Operands d) {
  const int row = own_row<Lanes>(), lane = threadIdx.x % Lanes, width = d.n / 4;
  const int end = row < d.m ? width : 0;
  float4 held[Vectors];
  const auto for_held = [&](auto use) {
#pragma unroll
    for (int s = 0; s < Vectors; ++s)
      if (const int j = lane + s * Lanes; j < end)
        use(held[s], j);
  };
  const auto sum_of = [&](auto term) {
    float sum = 0;
    for_held([&](float4& x, int j) { sum = Sum::take(sum, term(x), j, d); });
    return across_group<Lanes, Sum>(sum);
  };
  for_held([&](float4& x, int j) { x = load4(d.a, row * width + j); });

  if constexpr (IsSoftmax) {
    float largest = -INFINITY;
    for_held([&](float4 x, int) { largest = fmaxf(largest, fmaxf(fmaxf(x.x, x.y), fmaxf(x.z, x.w))); });
    largest = across_group<Lanes, Max>(largest);
    const float scale = 1 / sum_of([&](float4& x) { return x = each(x, [&](float e) { return expf(e - largest); }); });
    for_held([&](float4 x, int j) { store4(d.floats, row * width + j, each(x, [&](float e) { return e * scale; })); });
  } else {
    const float mean = sum_of([](float4 x) { return x; }) / d.n;
    const float squares = sum_of([&](float4 x) { return each(x, [&](float e) { return (e - mean) * (e - mean); }); });
    const float scale = 1 / sqrtf(squares / d.n + variance_floor);
    for_held([&](float4 x, int j) {
      const float4 z = each(x, [&](float e) { return (e - mean) * scale; }), g = load4(d.b, j), b = load4(d.c, j);
      store4(d.floats, row * width + j, {z.x * g.x + b.x, z.y * g.y + b.y, z.z * g.z + b.z, z.w * g.w + b.w});
    });
  }
}

template <int Lanes, int Vectors> struct Holding {};

template <bool IsSoftmax, int... Lanes, int... Vectors>
Candidates normalisations(Operands d, Holding<Lanes, Vectors>...) {
  Candidates all;
  const auto add = [&](int lanes, int vectors, int block, void (*kernel)(Operands)) {
    if (4 * lanes * vectors >= d.n)
      all.push_back({named("CUDA", lanes, "lanes", vectors, "vectors"),
                     [=] { kernel<<<ceil_div(d.m, block / lanes), block>>>(d); }});
  };
  (add(Lanes, Vectors, block_for<Lanes>, normalise_rows<IsSoftmax, Lanes, Vectors>), ...);
  return all;
}

} // namespace

Candidates row_candidates(Loop loop, Operands d) {
  switch (loop) {
  case Loop::row_sum:
    return folds<Sum, 1, 2, 4, 32, 128, 256, 512>(d);
  case Loop::matvec:
    return folds<Dot, 4, 8, 16, 32, 128, 256, 512>(d);
  case Loop::argmax:
    return folds<ArgMax, 32, 128, 256, 512, 1024>(d);
  case Loop::softmax:
    return normalisations<true>(d, Holding<8, 4>(), Holding<16, 2>(), Holding<32, 1>(), Holding<128, 10>(),
                                Holding<256, 5>(), Holding<512, 3>());
  default:
    return normalisations<false>(d, Holding<32, 6>(), Holding<64, 3>(), Holding<128, 2>(), Holding<128, 10>(),
                                 Holding<256, 5>(), Holding<512, 3>());
  }
}

} // namespace loops
