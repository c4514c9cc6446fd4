// All pairs of bodies, with the plain loop's arithmetic: a correctly rounded root and division.
#include "loops/experts/candidates.cuh"

#include <algorithm>

namespace loops {
namespace {

constexpr int threads = 128;

/// A thread has `Own` bodies. The grid's second dimension divides the tiles of other bodies, so that few bodies still
/// fill the GPU.
template <int Own> __global__ void __launch_bounds__(threads) attract(Operands d) {
  __shared__ float4 others[threads];
  const float* bodies = &d.bodies->x;
  const int first = blockIdx.x * Own * threads + threadIdx.x;
  float4 own[Own];
  float3 sums[Own] = {};
#pragma unroll
  for (int s = 0; s < Own; ++s)
    own[s] = load4(bodies, min(first + s * threads, d.m - 1));

  for (int tile = blockIdx.y * threads; tile < d.n; tile += gridDim.y * threads) {
    others[threadIdx.x] = tile + threadIdx.x < d.n ? load4(bodies, tile + threadIdx.x) : float4{};
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < threads; ++j) {
      const float4 other = others[j];
#pragma unroll
      for (int s = 0; s < Own; ++s) {
        const float dx = other.x - own[s].x, dy = other.y - own[s].y, dz = other.z - own[s].z;
        const float inverse = 1 / sqrtf(softening + dx * dx + dy * dy + dz * dz);
        const float pull = other.w * inverse * inverse * inverse;
        sums[s] = {sums[s].x + pull * dx, sums[s].y + pull * dy, sums[s].z + pull * dz};
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int s = 0; s < Own; ++s)
    if (const int i = first + s * threads; i < d.m) {
      atomicAdd(&d.floats[3 * i], sums[s].x);
      atomicAdd(&d.floats[3 * i + 1], sums[s].y);
      atomicAdd(&d.floats[3 * i + 2], sums[s].z);
    }
}

} // namespace

Candidates n_body_candidates(Operands d) {
  Candidates all;
  for (const auto& [own, kernel] : {std::pair(1, &attract<1>), std::pair(2, &attract<2>), std::pair(4, &attract<4>)})
    for (const int blocks : {2048, 8192}) {
      const int across = ceil_div(d.m, own * threads);
      const dim3 grid(across, std::clamp(blocks / across, 1, ceil_div(d.n, threads)));
      all.push_back({named("CUDA", own, "bodies", grid.y, "slices"), [d, grid, launched = kernel] {
                       check(cudaMemsetAsync(d.floats, 0, 3 * d.m * sizeof(float)));
                       launched<<<grid, threads>>>(d);
                     }});
    }
  return all;
}

} // namespace loops
