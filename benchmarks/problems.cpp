#include "problems.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

std::vector<Problem> problems() {
  struct Entry {
    std::string_view name;
    Kernel kernel;
    Index small, usual, large;
    int repetitions;
  };
  constexpr Index few = 70'001;
  constexpr Index million = 1'000'000;
  constexpr Index many = 32 * million;
  using enum Kernel;
  const std::vector<Entry> suite = {{"DEL_DOT_VEC_2D", del_dot_vec_2d, 45, 1000, 5657, 100},
                                    {"ENERGY", energy, few, million, many, 130},
                                    {"FIR", fir, few, million, many, 160},
                                    {"LTIMES", ltimes, 7, 488, Index{32} * 488, 50},
                                    {"MATVEC_3D_STENCIL", matvec_3d_stencil, 13, 100, 317, 100},
                                    {"PRESSURE", pressure, few, million, many, 700},
                                    {"VOL3D", vol3d, 13, 100, 317, 100},
                                    {"DAXPY", daxpy, few, million, many, 500},
                                    {"GEMM", gemm, 45, 1000, 2828, 4},
                                    {"TRIAD", triad, few, million, many, 1000},
                                    {"DOT", dot, few, million, many, 2000},
                                    {"REDUCE_SUM", reduce_sum, few, million, many, 50},
                                    {"PI_REDUCE", pi_reduce, few, million, many, 50},
                                    {"SCAN", scan, few, million, many, 100},
                                    {"MAT_MAT_SHARED", mat_mat_shared, 45, 1000, 2828, 5},
                                    {"JACOBI_2D", jacobi_2d, 45, 1002, 5659, 50},
                                    {"HEAT_3D", heat_3d, 13, 102, 319, 20},
                                    {"HISTOGRAM", histogram, few, million, many, 50}};
  std::vector<Problem> all = {{"TINY", "queued", daxpy, 32, 20'000},       {"TINY", "waited", waited, 32, 5'000},
                              {"TINY", "ragged", ragged, 32, 20'000},      {"TINY", "small", ragged, 32, 2},
                              {"GATHER", "default", gather, million, 500}, {"GATHER", "small", gather, few, 2},
                              {"DAXPY", "64M", daxpy, 2 * many, 50},       {"TRIAD", "64M", triad, 2 * many, 50}};
  for (const Entry& entry : suite) {
    all.push_back({entry.name, "small", entry.kernel, entry.small, 2});
    all.push_back({entry.name, "default", entry.kernel, entry.usual, entry.repetitions});
    all.push_back({entry.name, "large", entry.kernel, entry.large, std::max(entry.repetitions / 10, 2)});
  }
  return all;
}

bool Results::matches(const Results& other) const {
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-10 * (1 + std::abs(b)); };
  return std::ranges::equal(out[0], other.out[0], is_close) && std::ranges::equal(out[1], other.out[1], is_close) &&
         is_close(totals.sum, other.totals.sum) && totals.counts == other.totals.counts;
}

namespace {

/// Quick enough for gigabytes.
class Random {
public:
  /// From 0 to 1.
  double next() {
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<double>(static_cast<std::int64_t>(state_ >> 11)) * 0x1p-53;
  }

  std::vector<double> numbers(Index count, double least = 0.1) {
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return least + next(); });
    return values;
  }

  std::vector<Index> below(Index limit, Index count) {
    std::vector<Index> values(count);
    std::ranges::generate(values, [&] { return static_cast<Index>(next() * static_cast<double>(limit)); });
    return values;
  }

  /// One coordinate of a slightly warped mesh, along which nodes lie `stride` apart.
  std::vector<double> coordinates(Index nodes, Index pitch, Index stride) {
    std::vector<double> values(nodes);
    for (Index node = 0; node < nodes; ++node)
      values[node] = static_cast<double>(node / stride % pitch) + (0.2 * next());
    return values;
  }

private:
  std::uint64_t state_ = 1;
};

std::vector<Index> real_zones(Index side, int dimensions) {
  constexpr Index ghosts = 2;
  const Index pitch = nodes_for(side);
  std::vector<Index> zones;
  for (Index plane = 0; plane < (dimensions == 3 ? side : 1); ++plane)
    for (Index row = 0; row < side; ++row)
      for (Index col = 0; col < side; ++col)
        zones.push_back(((((dimensions == 3 ? plane + ghosts : 0) * pitch) + row + ghosts) * pitch) + col + ghosts);
  return zones;
}

} // namespace

Inputs::Inputs(const Problem& problem) : n(problem.n) {
  Random random;
  const auto make = [&](const std::vector<Index>& inputs, const std::vector<Index>& outputs) {
    for (const Index count : inputs)
      in.push_back(random.numbers(count));
    for (std::size_t k = 0; k < outputs.size(); ++k)
      initial.out.at(k) = random.numbers(outputs[k]);
  };
  const Index pitch = nodes_for(n);
  const Index plane = pitch * pitch;

  using enum Kernel;
  switch (problem.kernel) {
  case del_dot_vec_2d:
    indices = real_zones(n, 2);
    for (const Index stride : {Index{1}, pitch})
      in.push_back(random.coordinates(plane, pitch, stride));
    make({plane, plane}, {plane});
    break;
  case energy:
    // Every zone expands in RAJAPerf's data, which spares it the viscosity. The small size takes both branches.
    in.push_back(random.numbers(n, problem.size == "small" ? -0.5 : 0.1));
    make(std::vector(12, n), {n, n});
    break;
  case fir:
    make({n + fir_taps - 1}, {n});
    break;
  case ltimes:
    make({moments * directions, n * groups * directions}, {n * groups * moments});
    break;
  case matvec_3d_stencil:
    indices = real_zones(n, 3);
    make({(stencil_points + 1) / 2 * plane * pitch, plane * pitch}, {plane * pitch});
    break;
  case pressure:
    make({n, n, n}, {n, n});
    break;
  case vol3d:
    for (const Index stride : {Index{1}, pitch, plane})
      in.push_back(random.coordinates(plane * pitch, pitch, stride));
    make({}, {plane * pitch});
    break;
  case gather:
    indices = random.below(n, n);
    [[fallthrough]];
  case daxpy:
  case waited:
  case ragged:
  case scan:
    make({n}, {n});
    break;
  case gemm:
    make({n * depth_for(n), depth_for(n) * n}, {n * n});
    break;
  case triad:
    make({n, n}, {n});
    break;
  case dot:
    make({n, n}, {});
    break;
  case reduce_sum:
    make({n}, {});
    break;
  case pi_reduce:
    break;
  case mat_mat_shared:
    make({n * n, n * n}, {n * n});
    break;
  case jacobi_2d:
    make({}, {n * n, n * n});
    break;
  case heat_3d:
    make({}, {n * n * n, n * n * n});
    break;
  case histogram:
    indices = random.below(histogram_bins, n);
    break;
  }
}

Arrays Inputs::with(Results& results) const {
  Arrays arrays{.n = n, .in = {}, .indices = indices, .out = {results.out[0], results.out[1]}};
  std::ranges::copy(in, arrays.in.begin());
  return arrays;
}
