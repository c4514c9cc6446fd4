// Stencils of 5 and 7 points. A layer is a row of a 2-D grid, or a plane of a 3-D one.
#include "loops/experts/candidates.cuh"

#include <utility>

namespace loops {
namespace {

template <class T> struct alignas(16) Vector {
  static constexpr int length = 16 / sizeof(T);
  T at[length];
};

struct Grid {
  int layers, layer_length, row_length;
};

/// A thread has 16 bytes of each of `Layers` layers, and keeps the neighbours between those layers in registers.
/// With `Merges`, it reads the border's old values and stores them again, since memory is slow to write part of a
/// sector.
template <class T, int Rank, int Layers, bool Merges>
__global__ void __launch_bounds__(512) relax(Grid grid, T weight, const T* __restrict__ in, T* __restrict__ out) {
  constexpr int length = Vector<T>::length;
  const auto vector_at = [in](int at) { return *reinterpret_cast<const Vector<T>*>(in + at); };
  const unsigned start = (blockIdx.x * blockDim.x + threadIdx.x) * length;
  const int first = 1 + start / grid.layer_length * Layers, within = start % grid.layer_length;
  const int x = Rank == 2 ? within : within % grid.row_length;
  const bool is_edge_row = Rank == 3 && (within < grid.row_length || within >= grid.layer_length - grid.row_length);
  if (first >= grid.layers - 1 || is_edge_row)
    return;

  const bool is_at_border = x == 0 || x + length == grid.row_length;
  const auto is_inside = [&](int e) { return x + e > 0 && x + e < grid.row_length - 1; };
  Vector<T> column[Layers + 2], results[Layers];
#pragma unroll
  for (int s = 0; s < Layers + 2; ++s)
    column[s] = vector_at(min(first - 1 + s, grid.layers - 1) * grid.layer_length + within);
#pragma unroll
  for (int s = 0; s < Layers; ++s) {
    const int at = min(first + s, grid.layers - 2) * grid.layer_length + within;
    const Vector<T>& own = column[s + 1];
    const T old = Merges && is_at_border ? out[x == 0 ? at : at + length - 1] : 0;
#pragma unroll
    for (int e = 0; e < length; ++e) {
      T sum = own.at[e] + (e > 0 ? own.at[e - 1] : in[at - 1]) + (e < length - 1 ? own.at[e + 1] : in[at + length]) +
              column[s].at[e] + column[s + 2].at[e];
      if constexpr (Rank == 3)
        sum = sum + vector_at(at - grid.row_length).at[e] + vector_at(at + grid.row_length).at[e];
      results[s].at[e] = !Merges || is_inside(e) ? weight * sum : old;
    }
  }

#pragma unroll
  for (int s = 0; s < Layers; ++s) {
    if (first + s >= grid.layers - 1)
      return;
    T* to = out + (first + s) * grid.layer_length + within;
    if (Merges || !is_at_border) {
      *reinterpret_cast<Vector<T>*>(to) = results[s];
    } else {
#pragma unroll
      for (int e = 0; e < length; ++e)
        if (is_inside(e))
          to[e] = results[s].at[e];
    }
  }
}

template <class T, int Rank> Candidates relaxations(Grid grid, T weight, const T* in, T* out) {
  Candidates all;
  const auto add = [&](int layers, const char* border, void (*kernel)(Grid, T, const T*, T*)) {
    const int count = ceil_div(grid.layers - 2, layers) * (grid.layer_length / Vector<T>::length);
    for (const int threads : {128, 512})
      all.push_back({named("CUDA", layers, "layers", threads, "threads", border),
                     [=] { kernel<<<ceil_div(count, threads), threads>>>(grid, weight, in, out); }});
  };
  [&]<int... Layers>(std::integer_sequence<int, Layers...>) {
    (add(Layers, "skipping", relax<T, Rank, Layers, false>), ...);
    (add(Layers, "merging", relax<T, Rank, Layers, true>), ...);
  }(std::integer_sequence<int, 1, 2, 4, 8>());
  return all;
}

} // namespace

Candidates stencil_candidates(Loop loop, Operands d) {
  switch (loop) {
  case Loop::jacobi_2d:
    return relaxations<double, 2>({d.m, d.n, d.n}, 0.2, d.u, d.doubles);
  case Loop::stencil_xy:
    return relaxations<float, 2>({d.m, d.n, d.n}, 0.2F, d.a, d.floats);
  default:
    return relaxations<float, 3>({d.m, d.n * d.k, d.k}, 0.125F, d.a, d.floats);
  }
}

} // namespace loops
