// The section of ferry-bench that times programs of many small launches, where the host's side is what counts.
#pragma once

#include <string>
#include <vector>

namespace steps {

enum class Program : unsigned char { tiny, rotary, bitonic, stencil, elimination, scaled_sum, gradients, chain };

struct Size {
  int n;     ///< The number of elements, or for a square that along one side.
  int steps; ///< For the programs in which that is not given by `n`.
};

struct Outcome {
  double microseconds;        ///< Of the second of two runs, so that the data is on the device.
  std::vector<double> values; ///< After both runs.
};

/// The numbers with which each program's arrays start.
std::vector<double> first_values(std::size_t count);

/// The five-point Laplacian of an `n` by `n` grid, in compressed rows.
struct Laplacian {
  explicit Laplacian(int n);

  std::vector<int> starts = {0}, columns;
  std::vector<double> entries;
};

inline constexpr int rotary_heads = 8, rotary_pairs = 32;
inline constexpr double residual_wanted = 1e-16; ///< Of its square. No run gets there within its steps.

Outcome run_serially(Program program, Size size);
Outcome run_with_ferry(Program program, Size size);

enum class Route : unsigned char { queued, graph, overlapped_graph };
Outcome run_with_cuda(Program program, Size size, Route route);

/// Times the host's reads at random from a thousand tables, which lie between arrays that kernels write.
double time_lookups(bool brings_all_back);
/// Times making 15,000 small buffers, and launching on each.
double time_small_buffers(bool beside_a_large_one);

} // namespace steps
