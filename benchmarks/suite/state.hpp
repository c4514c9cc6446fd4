// An equation of state, as a hydrodynamics code divides it into loops: two for the pressure and six for the energy.
#pragma once

#include "variant.hpp"

#include <cmath>

struct Material {
  double density, bulk_factor;
  double negligible; ///< Anything smaller counts as zero.
  double least;      ///< Of the energy and the pressure.
  double max_volume;
};

HELPER double cut(double value, Material material) { return std::fabs(value) < material.negligible ? 0 : value; }
HELPER double at_least(double value, Material material) { return value < material.least ? material.least : value; }

KERNEL void bulk_modulus(Index i, Material material, In compression, Out bulk) {
  bulk[i] = material.bulk_factor * (compression[i] + 1);
}

KERNEL void new_pressure(Index i, Material material, In bulk, In energy, In volume, Out pressure) {
  const double unlimited = cut(bulk[i] * energy[i], material);
  pressure[i] = at_least(volume[i] >= material.max_volume ? 0 : unlimited, material);
}

/// The artificial viscosity of a zone that is being compressed.
HELPER double viscosity(Index i, Material material, double energy, double volume, double pressure, In bulk,
                        In bulk_slope, In linear, In quadratic) {
  const double squared = ((bulk_slope[i] * energy) + (volume * volume * bulk[i] * pressure)) / material.density;
  const double sound_speed = squared <= 1e-37 ? 3e-19 : std::sqrt(squared);
  return (sound_speed * linear[i]) + quadratic[i];
}

KERNEL void predict_energy(Index i, In e_old, In expansion, In p_old, In q_old, In work, Out e) {
  e[i] = e_old[i] - (0.5 * expansion[i] * (p_old[i] + q_old[i])) + (0.5 * work[i]);
}

KERNEL void predict_viscosity(Index i, Material material, In expansion, In compression, In p_half, In e, In bulk,
                              In bulk_slope, In linear, In quadratic, Out q) {
  q[i] = expansion[i] > 0
             ? 0
             : viscosity(i, material, e[i], 1 / (1 + compression[i]), p_half[i], bulk, bulk_slope, linear, quadratic);
}

KERNEL void advance_energy(Index i, In expansion, In p_old, In q_old, In p_half, In q, Out e) {
  e[i] += 0.5 * expansion[i] * ((3 * (p_old[i] + q_old[i])) - (4 * (p_half[i] + q[i])));
}

KERNEL void add_work(Index i, Material material, In work, Out e) {
  e[i] = at_least(cut(e[i] + (0.5 * work[i]), material), material);
}

KERNEL void correct_energy(Index i, Material material, In expansion, In volume, In p, In p_old, In q_old, In p_half,
                           In q, In bulk, In bulk_slope, In linear, In quadratic, Out e) {
  const double q_end =
      expansion[i] > 0 ? 0 : viscosity(i, material, e[i], volume[i], p[i], bulk, bulk_slope, linear, quadratic);
  const double stress = (7 * (p_old[i] + q_old[i])) - (8 * (p_half[i] + q[i])) + (p[i] + q_end);
  e[i] = at_least(cut(e[i] - (stress * expansion[i] / 6), material), material);
}

KERNEL void correct_viscosity(Index i, Material material, In expansion, In volume, In p, In e, In bulk, In bulk_slope,
                              In linear, In quadratic, Out q) {
  if (expansion[i] <= 0)
    q[i] = cut(viscosity(i, material, e[i], volume[i], p[i], bulk, bulk_slope, linear, quadratic), material);
}
