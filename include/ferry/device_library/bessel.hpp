// The Bessel functions of <math.h> for kernels. Ferry has its own, because only NVIDIA's math library has all of them.
// Numbers such as 9.1.46 refer to formulas in Abramowitz and Stegun's "Handbook of Mathematical Functions".
#pragma once

namespace ferry::device_library {

/// The values of J and Y, the functions of the first and second kind, for the orders 0 and 1.
struct Bessel {
  double j0, j1, y0, y1;
};

// NOLINTBEGIN(modernize-use-std-numbers): its header would slow every pass.
inline constexpr double two_over_pi = 0.63661977236758134308;
inline constexpr double euler_gamma = 0.57721566490153286061;
// NOLINTEND(modernize-use-std-numbers)

/// Returns an order from which on J is negligible at x.
inline long negligible_order(double x) { return static_cast<long>(x + 14 + (7 * __builtin_sqrt(x))); }

/// Computes J by Miller's downward recurrence, scaled by 9.1.46, and Y by Neumann's series 9.1.88. This suits small x.
inline Bessel bessel_by_recurrence(double x) {
  const double step = 2 / x;
  double even = 1;
  double odd = 0;
  double total = 0;
  double series0 = 0;
  double series1 = 0;
  for (int k = static_cast<int>(negligible_order(x) / 2); k > 0; --k) { // `even` has order 2k, and `odd` 2k + 1.
    const double weight = (k % 2 == 0 ? 1.0 : -1.0) / (k * (k + 1));
    total += 2 * even;
    series0 += weight * (k + 1) * even;
    series1 += weight * ((2 * k) + 1) * odd;
    odd = (2 * k * step * even) - odd;
    even = (((2 * k) - 1) * step * odd) - even;
  }
  total += even;
  const double logarithm = __builtin_log(x / 2) + euler_gamma;
  return {.j0 = even / total,
          .j1 = odd / total,
          .y0 = two_over_pi * (((logarithm * even) - (2 * series0)) / total),
          .y1 = two_over_pi * ((((logarithm - 1) * odd) - (even / x) - series1) / total)};
}

/// Computes J and Y by Hankel's expansions, 9.2.5 to 9.2.10. This suits large x.
inline Bessel bessel_far_out(double x) {
  struct Series {
    double p = 0, q = 0, term = 1;

    void add_two_terms(int k, int mu, double over_8x) {
      p += term;
      term *= (mu - (((2 * k) - 1) * ((2 * k) - 1))) * over_8x / k;
      q += term;
      term *= -(mu - (((2 * k) + 1) * ((2 * k) + 1))) * over_8x / (k + 1);
    }
  } zero, one;
  for (int k = 1; k < 20; k += 2) {
    zero.add_two_terms(k, 0, 0.125 / x);
    one.add_two_terms(k, 4, 0.125 / x);
  }
  const double scale = __builtin_sqrt(two_over_pi / 2) / __builtin_sqrt(x);
  const double sum = scale * (__builtin_sin(x) + __builtin_cos(x));
  const double difference = scale * (__builtin_sin(x) - __builtin_cos(x));
  return {.j0 = (zero.p * sum) - (zero.q * difference),
          .j1 = (one.p * difference) + (one.q * sum),
          .y0 = (zero.p * difference) + (zero.q * sum),
          .y1 = (one.q * difference) - (one.p * sum)};
}

/// Chooses the method for x, which must not be negative.
inline Bessel bessel(double x) {
  if (x < 1e-9)
    return {.j0 = 1,
            .j1 = x / 2,
            .y0 = two_over_pi * (__builtin_log(x) - __builtin_log(2.0) + euler_gamma),
            .y1 = -two_over_pi / x};
  if (__builtin_isinf(x))
    return {};
  return x < 25 ? bessel_by_recurrence(x) : bessel_far_out(x);
}

/// Computes a higher order from the orders 0 and 1, by the upward recurrence 9.1.27. That is stable for Y, and for J
/// while the order is below x.
inline double raise_order(double of_zero, double of_one, long order, double x) {
  for (long k = 1; k < order && !__builtin_isinf(of_one); ++k) {
    const double next = (static_cast<double>(2 * k) / x * of_one) - of_zero;
    of_zero = of_one;
    of_one = next;
  }
  return order == 0 ? of_zero : of_one;
}

inline double j0(double x) { return bessel(__builtin_fabs(x)).j0; }
inline double j1(double x) { return __builtin_copysign(1.0, x) * bessel(__builtin_fabs(x)).j1; }
inline double y0(double x) { return x < 0 ? __builtin_nan("") : bessel(__builtin_fabs(x)).y0; }
inline double y1(double x) { return x < 0 ? __builtin_nan("") : bessel(__builtin_fabs(x)).y1; }

inline double jn(int n, double x) {
  const long order = __builtin_labs(n);
  const double size = __builtin_fabs(x);
  const long stable = size < static_cast<double>(order) ? static_cast<long>(size) : order;
  const Bessel first = bessel(size);
  double result = raise_order(first.j0, first.j1, stable, size);
  // Past the stable orders, each value is the previous one times a ratio, which the continued fraction 9.1.73 gives.
  double ratio = 0;
  for (long k = stable < order ? negligible_order(static_cast<double>(order)) : 0; k > stable; --k) {
    ratio = size / (static_cast<double>(2 * k) - (size * ratio));
    result *= k <= order ? ratio : 1;
  }
  return n % 2 != 0 && (n < 0) != (__builtin_signbit(x) != 0) ? -result : result;
}

inline double yn(int n, double x) {
  if (x < 0)
    return __builtin_nan("");
  const Bessel first = bessel(__builtin_fabs(x));
  const double result = raise_order(first.y0, first.y1, __builtin_labs(n), x);
  return n < 0 && n % 2 != 0 ? -result : result;
}

inline float j0f(float x) { return static_cast<float>(j0(x)); }
inline float j1f(float x) { return static_cast<float>(j1(x)); }
inline float y0f(float x) { return static_cast<float>(y0(x)); }
inline float y1f(float x) { return static_cast<float>(y1(x)); }
inline float jnf(int n, float x) { return static_cast<float>(jn(n, x)); }
inline float ynf(int n, float x) { return static_cast<float>(yn(n, x)); }

} // namespace ferry::device_library
