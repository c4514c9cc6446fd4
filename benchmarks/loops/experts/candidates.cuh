// What the experts' files share. Each file adds the candidates for one family of loops.
#pragma once

#include "loops/data.hpp"
#include "variants/cuda_support.hpp"

#include <functional>
#include <string>

namespace loops {

/// The GPU's copies of `Inputs` and `Outputs`.
struct Operands {
  int m, n, k;
  int entries; ///< The length of `indices`.
  const float *a, *b, *c;
  const double *u, *v;
  const int *starts, *indices;
  const Body* bodies;
  float* floats;
  double* doubles;
  int* ints;
  void* scratch;
};

inline constexpr std::size_t scratch_bytes = std::size_t{64} << 20;

struct Candidate {
  std::string name;
  std::function<void()> launch; ///< Queues the work on the default stream.
};
using Candidates = std::vector<Candidate>;

Candidates row_candidates(Loop loop, Operands d);
Candidates column_candidates(Operands d);
Candidates sparse_candidates(Operands d);
Candidates tile_candidates(Loop loop, Operands d);
Candidates n_body_candidates(Operands d);
Candidates stencil_candidates(Loop loop, Operands d);
Candidates histogram_candidates(Loop loop, Operands d);
/// Those of cuBLAS and cuSPARSE, for the loops that they cover.
Candidates library_candidates(Loop loop, Operands d);

/// Such as "CUDA: 32 lanes 4 vectors", from numbers and words. It has no comma, since it goes into a CSV file.
template <class... Parts> std::string named(std::string kind, Parts... parts) {
  const auto text = [](auto part) {
    if constexpr (std::is_arithmetic_v<decltype(part)>)
      return std::to_string(part);
    else
      return std::string(part);
  };
  return ((kind + ":") + ... + (" " + text(parts)));
}

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

inline int multiprocessors() {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

/// Loads the i-th group of four floats.
__device__ inline float4 load4(const float* array, int i) { return __ldg(reinterpret_cast<const float4*>(array) + i); }
__device__ inline void store4(float* array, int i, float4 value) { reinterpret_cast<float4*>(array)[i] = value; }

} // namespace loops
