// The programs, written once for Ferry and for serial loops. `LOOP(shape, body)` is the one or the other.
// Each is plain C++ as a user would write it: no array is staged, and each sum is a local variable.
#pragma once

#include "steps/steps.hpp"
#include "timing.hpp"

#include <ferry/ferry.hpp>

#include <cmath>
#include <memory>

namespace steps {
namespace { // NOLINT(misc-anonymous-namespace-in-header, cert-dcl59-cpp): each file that includes it has its own loops.

using Vector = std::vector<double>;

/// Reading the clock waits for the launches.
Outcome second_run(const Vector& result, const auto& run) {
  run();
  const double microseconds = microseconds_for(run);
  return {microseconds, result};
}

Outcome tiny(Size size) {
  const int n = size.n;
  Vector from = first_values(n);
  Vector to(n);
  return second_run(from, [&] {
    for (int step = 0; step < size.steps; ++step) {
      LOOP(n, [&](int i) { to[i] = from[n - 1 - i] + step; });
      std::swap(from, to);
    }
  });
}

/// Each launch has a position that no earlier one has had.
Outcome rotary(Size size) {
  const int pairs = size.n;
  const Vector angles = first_values(std::size_t{2} * size.steps * pairs);
  Vector q = first_values(std::size_t{2} * rotary_heads * pairs);
  const int count = rotary_heads * pairs;
  int position = 0;
  return second_run(q, [&] {
    for (int step = 0; step < size.steps; ++step, ++position)
      LOOP(count, [&](int i) {
        const int first = (i / pairs * 2 * pairs) + (i % pairs);
        const double t = angles[(position * pairs) + (i % pairs)];
        const double x = q[first];
        const double y = q[first + pairs];
        q[first] = (((1 - (t * t)) * x) - (2 * t * y)) / (1 + (t * t));
        q[first + pairs] = (((1 - (t * t)) * y) + (2 * t * x)) / (1 + (t * t));
      });
  });
}

Outcome bitonic(Size size) {
  Vector keys = first_values(size.n);
  return second_run(keys, [&] {
    for (int sort = 0; sort < size.steps; ++sort)
      for (int run = 2; run <= size.n; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2)
          LOOP(size.n, [&](int i) {
            if (const int other = i ^ distance; other > i && ((i & run) == 0) == (keys[i] > keys[other]))
              std::swap(keys[i], keys[other]);
          });
  });
}

Outcome stencil(Size size) {
  const int n = size.n;
  Vector u = first_values(static_cast<std::size_t>(n) * n);
  Vector v = u;
  return second_run(u, [&] {
    for (int step = 0; step < size.steps; ++step) {
      LOOP(ferry::Shape{ferry::Range{1, n - 1}, ferry::Range{1, n - 1}}, [&](int row, int col) {
        const int at = (row * n) + col;
        v[at] = 0.2 * (u[at] + u[at - 1] + u[at + 1] + u[at - n] + u[at + n]);
      });
      std::swap(u, v);
    }
  });
}

Outcome elimination(Size size) {
  const int n = size.n;
  Vector a = first_values(static_cast<std::size_t>(n) * n);
  for (int k = 0; k < n; ++k)
    a[(k * n) + k] += n;
  return second_run(a, [&] {
    for (int k = 0; k < n - 1; ++k) {
      const ferry::Range rest{k + 1, n};
      LOOP(rest, [&](int row) { a[(row * n) + k] /= a[(k * n) + k]; });
      LOOP(ferry::Shape{rest, rest},
           [&](int row, int col) { a[(row * n) + col] -= a[(row * n) + k] * a[(k * n) + col]; });
    }
  });
}

Outcome scaled_sum(Size size) {
  Vector x = first_values(size.n);
  return second_run(x, [&] {
    for (int step = 0; step < size.steps; ++step) {
      double sum = 0;
      LOOP(size.n, [&](int i) { sum += x[i] * x[i]; });
      const double scale = 1 / std::sqrt(sum);
      LOOP(size.n, [&](int i) { x[i] = (x[i] * scale) + 0.5; });
    }
  });
}

double dot(const Vector& x, const Vector& y) {
  double sum = 0;
  LOOP(x.size(), [&](std::size_t i) { sum += x[i] * y[i]; });
  return sum;
}

Outcome gradients(Size size) {
  const Laplacian a(size.n);
  const int n = size.n * size.n;
  const Vector b = first_values(n);
  Vector x(n);
  Vector r(n);
  Vector p(n);
  Vector q(n);
  return second_run(x, [&] {
    LOOP(n, [&](int i) {
      x[i] = 0;
      r[i] = p[i] = b[i];
    });
    double residual = dot(r, r);
    for (int step = 0; step < size.steps; ++step) {
      LOOP(n, [&](int row) {
        double sum = 0;
        for (int k = a.starts[row]; k < a.starts[row + 1]; ++k)
          sum += a.entries[k] * p[a.columns[k]];
        q[row] = sum;
      });
      const double alpha = residual / dot(p, q);
      LOOP(n, [&](int i) { x[i] += alpha * p[i]; });
      LOOP(n, [&](int i) { r[i] -= alpha * q[i]; });
      const double next = dot(r, r);
      if (next < residual_wanted)
        break;
      const double beta = next / residual;
      LOOP(n, [&](int i) { p[i] = r[i] + (beta * p[i]); });
      residual = next;
    }
  });
}

[[gnu::noinline]] void square(int n, const double* from, double* to) {
  LOOP(n, [=](int i) { to[i] = from[i] * from[i]; });
}

[[gnu::noinline]] void blend(int n, double weight, const double* first, const double* second, double* to) {
  LOOP(n, [=](int i) { to[i] = (weight * first[i]) + ((1 - weight) * second[i]); });
}

/// Each step calls five functions of one launch each, and has three scratch arrays.
Outcome chain(Size size) {
  const int n = size.n;
  Vector x = first_values(n);
  const Vector y = x;
  return second_run(x, [&] {
    for (int step = 0; step < size.steps; ++step) {
      const auto scratch = [n] { return std::make_unique_for_overwrite<double[]>(n); }; // NOLINT(*-avoid-c-arrays)
      const auto first = scratch();
      const auto second = scratch();
      const auto third = scratch();
      square(n, x.data(), first.get());
      blend(n, 0.25, first.get(), y.data(), second.get());
      square(n, second.get(), third.get());
      blend(n, 0.5, third.get(), first.get(), second.get());
      blend(n, 0.75, second.get(), y.data(), x.data());
    }
  });
}

Outcome run(Program program, Size size) {
  constexpr std::array all = {tiny, rotary, bitonic, stencil, elimination, scaled_sum, gradients, chain};
  return all.at(static_cast<std::size_t>(program))(size);
}

} // namespace
} // namespace steps
