// The arithmetic of each kernel, for one index. The file that includes this says what `In`, `Out`, `Indices` and
// `KERNEL` are: spans and `[[ferry::kernel]]` for Ferry, pointers for the others.
#pragma once

#include "variant.hpp"

#include <cmath>

KERNEL void daxpy(Index i, double factor, In x, Out y) { y[i] += factor * x[i]; }

KERNEL void guarded_daxpy(Index i, Index n, double factor, In x, Out y) {
  if (i < n)
    y[i] += factor * x[i];
}

KERNEL void triad(Index i, double factor, In b, In c, Out a) { a[i] = b[i] + (factor * c[i]); }

KERNEL void gather(Index i, Indices order, In from, Out to) { to[i] = from[order[i]]; }

struct Taps {
  double weights[fir_taps]; // NOLINT(modernize-avoid-c-arrays): std::array is not for CUDA's device code.
};

KERNEL void fir(Index i, Taps taps, In signal, Out filtered) {
  double sum = 0;
  for (Index tap = 0; tap < fir_taps; ++tap)
    sum += taps.weights[tap] * signal[i + tap];
  filtered[i] = sum;
}

// The terms of the sums.
HELPER double element(Index i, In x) { return x[i]; }
HELPER double product(Index i, In a, In b) { return a[i] * b[i]; }
HELPER double strip_of_pi(Index i, double width) {
  const double x = (static_cast<double>(i) + 0.5) * width;
  return width / (1 + (x * x));
}

KERNEL void gemm(Index row, Index col, Index cols, Index depth, double factor, In a, In b, Out c) {
  double sum = 0;
#ifdef __CUDACC__ // Left alone, nvcc keeps too few loads in flight.
#pragma unroll 16
#endif
  for (Index k = 0; k < depth; ++k)
    sum += factor * a[(row * depth) + k] * b[(k * cols) + col];
  c[(row * cols) + col] = sum;
}

struct Transport {
  Index groups, moments, directions;
};

KERNEL void ltimes(Index zone, Index group, Index moment, Transport count, In ell, In psi, Out phi) {
  const Index flux = (zone * count.groups) + group;
  for (Index d = 0; d < count.directions; ++d)
    phi[(flux * count.moments) + moment] += ell[(moment * count.directions) + d] * psi[(flux * count.directions) + d];
}

KERNEL void relax(Index row, Index col, Index n, In from, Out to) {
  const Index at = (row * n) + col;
  to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at + n] + from[at - n]);
}

KERNEL void conduct(Index plane, Index row, Index col, Index n, In from, Out to) {
  const Index at = (((plane * n) + row) * n) + col;
  const auto curvature = [&](Index step) { return from[at + step] - (2 * from[at]) + from[at - step]; };
  to[at] = (0.125 * curvature(n * n)) + (0.125 * curvature(n)) + (0.125 * curvature(1)) + from[at];
}
