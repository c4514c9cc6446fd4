// The suite with Ferry. It is compiled once with the default options, and once for each that is switched off.
#include "variant.hpp"

#include <ferry/ferry.hpp>

#define KERNEL [[ferry::kernel]] static
#define HELPER static

using In = std::span<const double>;
using Out = std::span<double>;
using Indices = std::span<const Index>;
using ferry::offload;
using ferry::wait;

#include "suite/repetitions.hpp"

template <auto Term, class... Arguments> static double sum(Index n, Arguments... arguments) {
  double total = 0;
  offload(n, [=](Index i, ferry::Sum<double> terms) { terms += Term(i, arguments...); }, total);
  return total;
}

template <auto Value, class... Arguments> static void at_zones(Indices zones, Out out, Arguments... arguments) {
  offload(
      zones.size(), [=](Index k, ferry::Region<double, ferry::Scatter> mine) { *mine = Value(zones[k], arguments...); },
      ferry::region(out, ferry::Scatter{zones}));
}

static void scan(In in, Out out) { ferry::exclusive_scan(in, out); }

static void histogram(Indices bins, std::array<Index, histogram_bins>& counts) {
  counts = {};
  offload(
      bins.size(), [=](Index i, ferry::Sum<std::array<Index, histogram_bins>> sums) { sums[bins[i]] += 1; }, counts);
}

static void tiled_product(Index n, In a, In b, Out c) {
  constexpr Index side = 16;
  using Team = ferry::Team<side, side>;
  offload(Team::covering(n, n), [=](Team team) {
    const Index row = team.index(0);
    const Index col = team.index(1);
    const Index tile_row = team.member(0);
    const Index tile_col = team.member(1);
    double total = 0;
    for (Index first = 0; first < n; first += side) {
      const double from_a = row < n && first + tile_col < n ? a[(row * n) + first + tile_col] : 0;
      const double from_b = col < n && first + tile_row < n ? b[((first + tile_row) * n) + col] : 0;
      const auto left = team.share(from_a);
      const auto right = team.share(from_b);
      for (Index k = 0; k < side; ++k)
        total += left(tile_row, k) * right(k, tile_col);
    }
    if (row < n && col < n)
      c[(row * n) + col] = total;
  });
}

static void resident(Kernel kernel, const Arrays& arrays, Totals& totals,
                     const std::function<void(const Repeat&)>& use) {
  std::vector<ferry::Staged<const In>> inputs;
  inputs.reserve(arrays.in.size());
  for (const In input : arrays.in)
    inputs.push_back(ferry::preload(input));
  const auto indices = ferry::preload(arrays.indices);
  const auto first = ferry::preload_mut(arrays.out[0]);
  const auto second = ferry::preload_mut(arrays.out[1]);
  use([&](int repetitions) { repeat(kernel, arrays, totals, repetitions); });
}

static const AddVariant added({.name = VARIANT, .resident = resident, .plain = repeat});
