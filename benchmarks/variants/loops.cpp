// The suite as plain loops. Without OpenMP, this is the serial variant that every other is checked against.
#include "variant.hpp"

#include <ferry/shape.hpp>

#include <algorithm>
#include <numeric>

#ifdef _OPENMP
#include <omp.h>
#endif

#define KERNEL static inline
#define HELPER static inline

using In = const double* __restrict;
using Out = double* __restrict;
using Indices = const Index* __restrict;

template <class T> static T* raw(std::span<T> array) { return array.data(); }
template <class T> static T raw(T value) { return value; }

template <auto Body, class Space, class... Arguments> static void offload(Space space, Arguments... arguments) {
  constexpr std::size_t rank = ferry::detail::ShapeTraits<Space>::rank;
  const ferry::Shape<rank> shape(space);
#pragma omp parallel for firstprivate(shape)
  for (Index i = shape[0].begin; i < shape[0].end; ++i) {
    if constexpr (rank == 1)
      Body(i, raw(arguments)...);
    else
      for (Index j = shape[1].begin; j < shape[1].end; ++j) {
        if constexpr (rank == 2)
          Body(i, j, raw(arguments)...);
        else
          for (Index k = shape[2].begin; k < shape[2].end; ++k)
            Body(i, j, k, raw(arguments)...);
      }
  }
}

static void wait() {}

#include "suite/repetitions.hpp"

template <auto Term, class... Arguments> static double sum(Index n, Arguments... arguments) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (Index i = 0; i < n; ++i)
    total += Term(i, raw(arguments)...);
  return total;
}

template <auto Value, class... Arguments>
static void at_zones(std::span<const Index> zones, std::span<double> out, Arguments... arguments) {
#pragma omp parallel for
  for (const Index zone : zones)
    out[zone] = Value(zone, raw(arguments)...);
}

/// Sums equal pieces, and then scans each from the total of those before it.
static void scan(std::span<const double> in, std::span<double> out) {
  constexpr std::size_t pieces = 64;
  const auto start = [&](std::size_t piece) { return in.size() * piece / pieces; };
  std::array<double, pieces> totals{};
#pragma omp parallel for
  for (std::size_t piece = 0; piece < pieces; ++piece)
    totals[piece] = std::accumulate(&in[start(piece)], in.data() + start(piece + 1), 0.0);
  std::exclusive_scan(totals.begin(), totals.end(), totals.begin(), 0.0);
#pragma omp parallel for
  for (std::size_t piece = 0; piece < pieces; ++piece)
    std::exclusive_scan(&in[start(piece)], in.data() + start(piece + 1), &out[start(piece)], totals[piece]);
}

static void histogram(std::span<const Index> bins, std::array<Index, histogram_bins>& counts) {
  counts = {};
  Index* const cells = counts.data();
#pragma omp parallel for reduction(+ : cells[ : histogram_bins])
  for (const Index bin : bins)
    ++cells[bin];
}

/// Each tile of the product is one task, as it is one team's on a GPU.
static void tiled_product(Index n, std::span<const double> a, std::span<const double> b, std::span<double> c) {
  constexpr Index side = 16;
  const auto end = [n](Index first) { return std::min(n, first + side); };
  std::ranges::fill(c, 0);
#pragma omp parallel for collapse(2)
  for (Index top = 0; top < n; top += side)
    for (Index left = 0; left < n; left += side)
      for (Index first = 0; first < n; first += side)
        for (Index row = top; row < end(top); ++row)
          for (Index k = first; k < end(first); ++k)
            for (Index col = left; col < end(left); ++col)
              c[(row * n) + col] += a[(row * n) + k] * b[(k * n) + col];
}

static void resident(Kernel kernel, const Arrays& arrays, Totals& totals,
                     const std::function<void(const Repeat&)>& use) {
#ifdef _OPENMP
  kmp_set_blocktime(1); // Its threads would go on spinning through the next variant's turn.
#endif
  use([&](int repetitions) { repeat(kernel, arrays, totals, repetitions); });
}

static const AddVariant added({.name = VARIANT, .resident = resident});
