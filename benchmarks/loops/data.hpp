// What the loops read and write.
#pragma once

#include <vector>

namespace loops {

// clang-format off
enum class Loop : unsigned char {
  row_sum, softmax, layer_norm, argmax, column_sum, matvec, spmv,
  product, product_nt, dense_layer, min_plus, distances, n_body,
  jacobi_2d, stencil_3d, stencil_xy, atomic_histogram, histogram, weighted_histogram,
};
// clang-format on

/// A matrix or a grid has the extents m, n and k, slowest first. A product has m × n results of k terms each.
/// A sparse matrix has m rows, of about n entries. `n_body` finds the pull of n bodies on the first m.
/// A histogram puts m items into n bins, with k percent of them in one bin and the rest spread evenly.
struct Size {
  int m = 0, n = 0, k = 0;
};

struct Body {
  float x, y, z, mass;
};

inline constexpr float softening = 0.01F;
inline constexpr float variance_floor = 1e-5F;

/// The arrays that a loop has no use for are empty.
struct Inputs {
  Size size;
  std::vector<float> a, b, c;
  std::vector<double> u, v;
  std::vector<int> starts, indices;
  std::vector<Body> bodies;
};

/// A loop writes one of these. The result does not depend on what it held before.
struct Outputs {
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int> ints;
};

} // namespace loops
