// The loops as one first writes them for a CPU. The file that includes this says what `offload` is.
// They differ in their containers and index types on purpose. Do not tune them: that is Ferry's job.
#pragma once

#include "loops/data.hpp"

#include <ferry/shape.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <span>

namespace loops {

using std::size_t;

static void row_sum(int m, int n, const std::vector<float>& a, std::vector<float>& sums) {
  offload(m, [&](int i) {
    float sum = 0;
    for (int j = 0; j < n; ++j)
      sum += a[(i * n) + j];
    sums[i] = sum;
  });
}

static void softmax(size_t m, size_t n, const float* x, float* y) {
  offload(m, [&](size_t i) {
    const float* in = x + (i * n);
    float* out = y + (i * n);
    float largest = -std::numeric_limits<float>::infinity();
    for (size_t j = 0; j < n; ++j)
      largest = std::max(largest, in[j]);
    float sum = 0;
    for (size_t j = 0; j < n; ++j) {
      out[j] = std::exp(in[j] - largest);
      sum += out[j];
    }
    for (size_t j = 0; j < n; ++j)
      out[j] /= sum;
  });
}

static float mean_of(std::span<const float> values) {
  float sum = 0;
  for (const float value : values)
    sum += value;
  return sum / values.size();
}

static void layer_norm(size_t m, size_t n, std::span<const float> x, std::span<const float> gamma,
                       std::span<const float> beta, std::span<float> y) {
  offload(m, [&](size_t i) {
    const std::span<const float> row = x.subspan(i * n, n);
    const float mean = mean_of(row);
    float variance = 0;
    for (const float value : row)
      variance += (value - mean) * (value - mean);
    const float scale = 1 / std::sqrt((variance / n) + variance_floor);
    for (size_t j = 0; j < n; ++j)
      y[(i * n) + j] = ((row[j] - mean) * scale * gamma[j]) + beta[j];
  });
}

static void argmax(int m, int n, const std::vector<float>& a, std::vector<int>& places) {
  offload(m, [&](int i) {
    float best = -std::numeric_limits<float>::infinity();
    int place = 0;
    for (int j = 0; j < n; ++j)
      if (a[(i * n) + j] > best) {
        best = a[(i * n) + j];
        place = j;
      }
    places[i] = place;
  });
}

static void column_sum(size_t m, size_t n, const std::vector<float>& a, std::vector<float>& sums) {
  offload(n, [&](size_t j) {
    float sum = 0;
    for (size_t i = 0; i < m; ++i)
      sum += a[(i * n) + j];
    sums[j] = sum;
  });
}

static void matvec(int m, int n, const float* a, const float* x, float* y) {
  offload(m, [&](int i) {
    y[i] = 0;
    for (int j = 0; j < n; ++j)
      y[i] += a[(i * n) + j] * x[j];
  });
}

static void spmv(const std::vector<int>& starts, const std::vector<int>& columns, const std::vector<double>& values,
                 const std::vector<double>& x, std::vector<double>& y) {
  offload(y.size(), [&](size_t row) {
    double sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; ++at)
      sum += values[at] * x[columns[at]];
    y[row] = sum;
  });
}

static void product(int m, int n, int depth, const std::vector<float>& a, const std::vector<float>& b,
                    std::vector<float>& c) {
  offload(ferry::Shape{m, n}, [&](int i, int j) {
    float sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += a[(i * depth) + k] * b[(k * n) + j];
    c[(i * n) + j] = sum;
  });
}

static float dot(const float* x, const float* y, size_t n) {
  float sum = 0;
  for (size_t k = 0; k < n; ++k)
    sum += x[k] * y[k];
  return sum;
}

static void product_nt(size_t m, size_t n, size_t depth, const float* a, const float* b, float* c) {
  offload(ferry::Shape{m, n},
          [&](size_t i, size_t j) { c[(i * n) + j] = dot(a + (i * depth), b + (j * depth), depth); });
}

static float relu(float x) { return x > 0 ? x : 0; }

static void dense_layer(int m, int n, int depth, std::span<const float> x, std::span<const float> weights,
                        std::span<const float> bias, std::span<float> y) {
  offload(m, [&](int i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int k = 0; k < depth; ++k)
        sum += x[(i * depth) + k] * weights[(k * n) + j];
      y[(i * n) + j] = relu(sum + bias[j]);
    }
  });
}

static void min_plus(size_t m, size_t n, size_t depth, const std::vector<float>& a, const std::vector<float>& b,
                     std::vector<float>& c) {
  offload(ferry::Shape{m, n}, [&](size_t i, size_t j) {
    float shortest = std::numeric_limits<float>::infinity();
    for (size_t k = 0; k < depth; ++k)
      shortest = std::min(shortest, a[(i * depth) + k] + b[(k * n) + j]);
    c[(i * n) + j] = shortest;
  });
}

static float squared_distance(std::span<const float> p, std::span<const float> q) {
  float sum = 0;
  for (size_t k = 0; k < p.size(); ++k) {
    const float difference = p[k] - q[k];
    sum += difference * difference;
  }
  return sum;
}

static void distances(size_t m, size_t n, size_t dimensions, std::span<const float> p, std::span<const float> q,
                      std::span<float> d) {
  offload(ferry::Shape{m, n}, [&](size_t i, size_t j) {
    d[(i * n) + j] = squared_distance(p.subspan(i * dimensions, dimensions), q.subspan(j * dimensions, dimensions));
  });
}

static void n_body(size_t m, const std::vector<Body>& bodies, std::vector<float>& accelerations) {
  offload(m, [&](size_t i) {
    float ax = 0;
    float ay = 0;
    float az = 0;
    for (const Body& other : bodies) {
      const float dx = other.x - bodies[i].x;
      const float dy = other.y - bodies[i].y;
      const float dz = other.z - bodies[i].z;
      const float inverse = 1 / std::sqrt(softening + (dx * dx) + (dy * dy) + (dz * dz));
      const float pull = other.mass * inverse * inverse * inverse;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    accelerations[3 * i] = ax;
    accelerations[(3 * i) + 1] = ay;
    accelerations[(3 * i) + 2] = az;
  });
}

static void jacobi_2d(int m, int n, const std::vector<double>& u, std::vector<double>& next) {
  offload(ferry::Range{1, m - 1}, [&](int i) {
    for (int j = 1; j < n - 1; ++j)
      next[(i * n) + j] = 0.2 * (u[(i * n) + j] + u[(i * n) + j - 1] + u[(i * n) + j + 1] + u[((i - 1) * n) + j] +
                                 u[((i + 1) * n) + j]);
  });
}

static void stencil_3d(size_t nz, size_t ny, size_t nx, const float* u, float* next) {
  const auto at = [=](size_t z, size_t y, size_t x) { return (((z * ny) + y) * nx) + x; };
  offload(ferry::Range{1, nz - 1}, [&](size_t z) {
    for (size_t y = 1; y < ny - 1; ++y)
      for (size_t x = 1; x < nx - 1; ++x)
        next[at(z, y, x)] = 0.125F * (u[at(z, y, x)] + u[at(z, y, x - 1)] + u[at(z, y, x + 1)] + u[at(z - 1, y, x)] +
                                      u[at(z + 1, y, x)] + u[at(z, y - 1, x)] + u[at(z, y + 1, x)]);
  });
}

/// The first index of the launch has the unit stride.
static void stencil_xy(int height, int width, std::span<const float> u, std::span<float> next) {
  offload(ferry::Shape{ferry::Range{1, width - 1}, ferry::Range{1, height - 1}}, [&](int x, int y) {
    const int at = x + (y * width);
    next[at] = 0.2F * (u[at] + u[at - 1] + u[at + 1] + u[at - width] + u[at + width]);
  });
}

static void atomic_histogram(const std::vector<int>& bins, std::vector<int>& counts) {
  offload(counts.size(), [&](size_t bin) { counts[bin] = 0; });
  offload(bins.size(), [&](size_t i) { std::atomic_ref(counts[bins[i]]).fetch_add(1); });
}

static void histogram(int m, int n, const int* bins, int* counts) {
  offload(n, [&](int bin) { counts[bin] = 0; });
  offload(m, [&](int i) { ++counts[bins[i]]; });
}

static void weighted_histogram(std::span<const int> bins, std::span<const float> weights, std::span<float> totals) {
  offload(totals.size(), [&](size_t bin) { totals[bin] = 0; });
  offload(bins.size(), [&](size_t i) { totals[bins[i]] += weights[i]; });
}

static void run(Loop loop, const Inputs& in, Outputs& out) {
  const auto [m, n, k] = in.size;
  switch (loop) { // clang-format off
  case Loop::row_sum:            return row_sum(m, n, in.a, out.floats);
  case Loop::softmax:            return softmax(m, n, in.a.data(), out.floats.data());
  case Loop::layer_norm:         return layer_norm(m, n, in.a, in.b, in.c, out.floats);
  case Loop::argmax:             return argmax(m, n, in.a, out.ints);
  case Loop::column_sum:         return column_sum(m, n, in.a, out.floats);
  case Loop::matvec:             return matvec(m, n, in.a.data(), in.b.data(), out.floats.data());
  case Loop::spmv:               return spmv(in.starts, in.indices, in.u, in.v, out.doubles);
  case Loop::product:            return product(m, n, k, in.a, in.b, out.floats);
  case Loop::product_nt:         return product_nt(m, n, k, in.a.data(), in.b.data(), out.floats.data());
  case Loop::dense_layer:        return dense_layer(m, n, k, in.a, in.b, in.c, out.floats);
  case Loop::min_plus:           return min_plus(m, n, k, in.a, in.b, out.floats);
  case Loop::distances:          return distances(m, n, k, in.a, in.b, out.floats);
  case Loop::n_body:             return n_body(m, in.bodies, out.floats);
  case Loop::jacobi_2d:          return jacobi_2d(m, n, in.u, out.doubles);
  case Loop::stencil_3d:         return stencil_3d(m, n, k, in.a.data(), out.floats.data());
  case Loop::stencil_xy:         return stencil_xy(m, n, in.a, out.floats);
  case Loop::atomic_histogram:   return atomic_histogram(in.indices, out.ints);
  case Loop::histogram:          return histogram(m, n, in.indices.data(), out.ints.data());
  case Loop::weighted_histogram: return weighted_histogram(in.indices, in.a, out.floats);
  } // clang-format on
}

} // namespace loops
