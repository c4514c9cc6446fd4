// Kernels on structured meshes. A zone has the number of its first corner, and `pitch` nodes make a row.
#pragma once

#include "variant.hpp"

/// A field's differences across a quadrilateral in both directions, and its sum over the corners.
struct Slopes {
  double across, up, sum;
};

HELPER Slopes slopes_in(Index zone, Index pitch, In field) {
  const double south_east = field[zone + 1];
  const double north_east = field[zone + pitch + 1];
  const double north_west = field[zone + pitch];
  const double south_west = field[zone];
  return {.across = 0.5 * (south_east + north_east - north_west - south_west),
          .up = 0.5 * (north_east + north_west - south_west - south_east),
          .sum = south_east + north_east + north_west + south_west};
}

/// Of a velocity, in cylindrical coordinates whose radius is y.
HELPER double divergence(Index zone, Index pitch, In x, In y, In velocity_x, In velocity_y) {
  const Slopes dx = slopes_in(zone, pitch, x);
  const Slopes dy = slopes_in(zone, pitch, y);
  const Slopes du = slopes_in(zone, pitch, velocity_x);
  const Slopes dv = slopes_in(zone, pitch, velocity_y);
  const double per_area = 1 / ((dx.across * dy.up) - (dx.up * dy.across) + 1e-20);
  return (per_area * ((du.across * dy.up) - (du.up * dy.across))) +
         (per_area * ((dv.up * dx.across) - (dv.across * dx.up))) + (dv.sum / dy.sum);
}

/// A row of a symmetric 27-point matrix, times x. The matrix holds its lower half, a whole mesh for each point.
HELPER double stencil_row(Index zone, Index pitch, In matrix, In x) {
  const Index mesh = pitch * pitch * pitch;
  double sum = 0;
#pragma unroll
  for (Index point = 0; point < stencil_points; ++point) {
    const Index other = zone + (((((point / 9) - 1) * pitch) + (point / 3 % 3) - 1) * pitch) + (point % 3) - 1;
    const Index mirrored = stencil_points - 1 - point;
    sum += matrix[point <= mirrored ? (point * mesh) + zone : (mirrored * mesh) + other] * x[other];
  }
  return sum;
}

struct Vector {
  double x, y, z;
};

HELPER Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HELPER double triple_product(Vector a, Vector b, Vector c) {
  return (a.x * ((b.y * c.z) - (b.z * c.y))) + (a.y * ((b.z * c.x) - (b.x * c.z))) +
         (a.z * ((b.x * c.y) - (b.y * c.x)));
}

/// A corner's three bits say whether it is the far one along x, y and z.
KERNEL void hexahedron_volume(Index zone, Index pitch, In x, In y, In z, Out volume) {
  const auto node = [&](Index corner) {
    return zone + (corner % 2) + (((corner / 2 % 2) + (corner / 4 * pitch)) * pitch);
  };
  const auto diagonal = [&](Index from, Index to) {
    return Vector{x[node(to)] - x[node(from)], y[node(to)] - y[node(from)], z[node(to)] - z[node(from)]};
  };
  const Vector d17 = diagonal(1, 7);
  const Vector d27 = diagonal(2, 7);
  const Vector d47 = diagonal(4, 7);
  const Vector d03 = diagonal(0, 3);
  const Vector d05 = diagonal(0, 5);
  const Vector d06 = diagonal(0, 6);
  volume[zone] = (1.0 / 12) * (triple_product(d17 + d06, d27, d03) + triple_product(d27 + d05, d47, d06) +
                               triple_product(d47 + d03, d17, d05));
}
