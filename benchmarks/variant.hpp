// What ferry-bench times: the suite, as Ferry, CUDA or OpenMP runs it.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

using Index = std::ptrdiff_t;

// clang-format off
enum class Kernel : unsigned char {
  del_dot_vec_2d, energy, fir, ltimes, matvec_3d_stencil, pressure, vol3d,
  daxpy, gemm, triad, dot, reduce_sum, pi_reduce, scan, mat_mat_shared, jacobi_2d, heat_3d, histogram,
  gather, waited, ragged,
};
// clang-format on

inline constexpr double alpha = 0.75;
inline constexpr Index fir_taps = 16;
inline constexpr Index directions = 64, groups = 32, moments = 25; // Of LTIMES.
inline constexpr Index stencil_points = 27;
inline constexpr Index histogram_bins = 10;
inline constexpr Index ragged_shapes = 32;

/// The nodes along one side of a mesh with `zones` real zones that way, and ghost zones around them.
constexpr Index nodes_for(Index zones) { return zones + 4; }
/// GEMM's inner dimension.
constexpr Index depth_for(Index side) { return side * 6 / 5; }

/// A problem's arrays. Those that it has no use for are empty.
struct Arrays {
  Index n = 0; ///< Elements, or the side of a matrix or a mesh.
  std::array<std::span<const double>, 13> in;
  std::span<const Index> indices;
  std::array<std::span<double>, 2> out;
};

/// What reductions bring to the host.
struct Totals {
  double sum = 0;
  std::array<Index, histogram_bins> counts{};
};

/// Runs that many repetitions, and waits for them.
using Repeat = std::function<void(int repetitions)>;

struct Variant {
  std::string name;
  /// Puts the arrays on the device, calls `use`, and brings `out` back.
  void (*resident)(Kernel kernel, const Arrays& arrays, Totals& totals, const std::function<void(const Repeat&)>& use);
  /// Ferry's alone: the repetitions with nothing staged.
  void (*plain)(Kernel kernel, const Arrays& arrays, Totals& totals, int repetitions) = nullptr;
};

/// Every variant that is linked in. Each adds itself before `main`.
inline std::vector<Variant>& variants() {
  static std::vector<Variant> all;
  return all;
}

struct AddVariant {
  explicit AddVariant(const Variant& variant) { variants().push_back(variant); }
};
