// The launches of each problem, as a Ferry program has them. The other variants define `offload` and `wait` for
// themselves, and every variant defines the operations that are declared first.
#pragma once

#include "suite/kernels.hpp"
#include "suite/mesh.hpp"
#include "suite/state.hpp"

#include <ferry/shape.hpp>

/// The sum of `Term(i, arguments...)` for each i below n, on the host.
template <auto Term, class... Arguments> static double sum(Index n, Arguments... arguments);
/// `out[zone] = Value(zone, arguments...)` for each of the zones.
template <auto Value, class... Arguments>
static void at_zones(std::span<const Index> zones, std::span<double> out, Arguments... arguments);
static void scan(std::span<const double> in, std::span<double> out);
static void histogram(std::span<const Index> bins, std::array<Index, histogram_bins>& counts);
static void tiled_product(Index n, std::span<const double> a, std::span<const double> b, std::span<double> c);

inline constexpr Material material = {
    .density = 1.2, .bulk_factor = 0.7, .negligible = 0.1, .least = -0.2, .max_volume = 1};

static void pressure(const Arrays& d) {
  const auto compression = d.in[0];
  const auto energy = d.in[1];
  const auto volume = d.in[2];
  const auto [bulk, p] = d.out;
  offload<bulk_modulus>(d.n, material, compression, bulk);
  offload<new_pressure>(d.n, material, bulk, energy, volume, p);
}

static void energy(const Arrays& d) {
  const auto [expansion, e_old, p_old, q_old, work, compression, p_half, volume, p, bulk, slope, linear, quadratic] =
      d.in;
  const auto [e, q] = d.out;
  offload<predict_energy>(d.n, e_old, expansion, p_old, q_old, work, e);
  offload<predict_viscosity>(d.n, material, expansion, compression, p_half, e, bulk, slope, linear, quadratic, q);
  offload<advance_energy>(d.n, expansion, p_old, q_old, p_half, q, e);
  offload<add_work>(d.n, material, work, e);
  offload<correct_energy>(d.n, material, expansion, volume, p, p_old, q_old, p_half, q, bulk, slope, linear, quadratic,
                          e);
  offload<correct_viscosity>(d.n, material, expansion, volume, p, e, bulk, slope, linear, quadratic, q);
}

static void filter(const Arrays& d) {
  Taps taps{};
  for (Index tap = 0; tap < fir_taps; ++tap)
    taps.weights[tap] = tap % 5 == 0 ? 3 : -1;
  offload<fir>(d.n, taps, d.in[0], d.out[0]);
}

static void volumes(const Arrays& d) {
  const Index pitch = nodes_for(d.n);
  const Index far_corner = (pitch * pitch) + pitch + 1;
  offload<hexahedron_volume>(ferry::Range{far_corner, (pitch * pitch * pitch) - far_corner}, pitch, d.in[0], d.in[1],
                             d.in[2], d.out[0]);
}

static void jacobi(const Arrays& d) {
  const ferry::Range inner{1, d.n - 1};
  for (int step = 0; step < 40; ++step) {
    offload<relax>(ferry::Shape{inner, inner}, d.n, d.out[0], d.out[1]);
    offload<relax>(ferry::Shape{inner, inner}, d.n, d.out[1], d.out[0]);
  }
}

static void heat(const Arrays& d) {
  const ferry::Range inner{1, d.n - 1};
  for (int step = 0; step < 20; ++step) {
    offload<conduct>(ferry::Shape{inner, inner, inner}, d.n, d.out[0], d.out[1]);
    offload<conduct>(ferry::Shape{inner, inner, inner}, d.n, d.out[1], d.out[0]);
  }
}

static void repeat_once(Kernel kernel, const Arrays& d, Totals& totals, int number) {
  const Index n = d.n;
  switch (kernel) {
  case Kernel::del_dot_vec_2d:
    return at_zones<divergence>(d.indices, d.out[0], nodes_for(n), d.in[0], d.in[1], d.in[2], d.in[3]);
  case Kernel::energy:
    return energy(d);
  case Kernel::fir:
    return filter(d);
  case Kernel::ltimes:
    return offload<ltimes>(ferry::Shape{n, groups, moments}, Transport{groups, moments, directions}, d.in[0], d.in[1],
                           d.out[0]);
  case Kernel::matvec_3d_stencil:
    return at_zones<stencil_row>(d.indices, d.out[0], nodes_for(n), d.in[0], d.in[1]);
  case Kernel::pressure:
    return pressure(d);
  case Kernel::vol3d:
    return volumes(d);
  case Kernel::daxpy:
    return offload<daxpy>(n, alpha, d.in[0], d.out[0]);
  case Kernel::gemm:
    return offload<gemm>(ferry::Shape{n, n}, n, depth_for(n), alpha, d.in[0], d.in[1], d.out[0]);
  case Kernel::triad:
    return offload<triad>(n, alpha, d.in[0], d.in[1], d.out[0]);
  case Kernel::dot:
    totals.sum += sum<product>(n, d.in[0], d.in[1]);
    return;
  case Kernel::reduce_sum:
    totals.sum += sum<element>(n, d.in[0]);
    return;
  case Kernel::pi_reduce:
    totals.sum += 4 * sum<strip_of_pi>(n, 1 / static_cast<double>(n));
    return;
  case Kernel::scan:
    return scan(d.in[0], d.out[0]);
  case Kernel::mat_mat_shared:
    return tiled_product(n, d.in[0], d.in[1], d.out[0]);
  case Kernel::jacobi_2d:
    return jacobi(d);
  case Kernel::heat_3d:
    return heat(d);
  case Kernel::histogram:
    return histogram(d.indices, totals.counts);
  case Kernel::gather:
    return offload<gather>(n, d.indices, d.in[0], d.out[0]);
  case Kernel::waited:
    offload<daxpy>(n, alpha, d.in[0], d.out[0]);
    return wait();
  case Kernel::ragged: // The shape grows and shrinks, so that Ferry proves each launch anew.
    return offload<guarded_daxpy>(n + (number % ragged_shapes), n, alpha, d.in[0], d.out[0]);
  }
}

static void repeat(Kernel kernel, const Arrays& arrays, Totals& totals, int repetitions) {
  for (int number = 0; number < repetitions; ++number)
    repeat_once(kernel, arrays, totals, number);
  wait();
}
