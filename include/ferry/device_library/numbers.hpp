// The functions of <cmath> and <cstdlib> that the devices' math libraries leave out. Each is a thin layer over another
// function.
#pragma once

#include <cstdlib>

namespace ferry::device_library {

inline long lrint(double x) { return static_cast<long>(__builtin_rint(x)); }
inline long lrintf(float x) { return static_cast<long>(__builtin_rintf(x)); }
inline long llrint(double x) { return lrint(x); }
inline long llrintf(float x) { return lrintf(x); }

inline long lround(double x) { return static_cast<long>(__builtin_round(x)); }
inline long lroundf(float x) { return static_cast<long>(__builtin_roundf(x)); }
inline long llround(double x) { return lround(x); }
inline long llroundf(float x) { return lroundf(x); }

/// Narrows an exponent to `int`. The limit is so large that, beyond it, every finite number overflows or underflows
/// anyway.
inline int clamp_exponent(long exponent) {
  constexpr long limit = 1 << 16;
  return static_cast<int>(__builtin_elementwise_max(-limit, __builtin_elementwise_min(exponent, limit)));
}

inline double scalbn(double x, int exponent) { return __builtin_ldexp(x, exponent); }
inline float scalbnf(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
inline double scalbln(double x, long exponent) { return scalbn(x, clamp_exponent(exponent)); }
inline float scalblnf(float x, long exponent) { return scalbnf(x, clamp_exponent(exponent)); }

/// Implements `nexttoward` without `long double` arithmetic, which devices lack. `to` is split into the nearest
/// `double` and a remainder, `rest`. If `to` is a constant, the compiler works that remainder out exactly.
template <class Real> Real step_toward(Real x, long double to) {
  const auto near = static_cast<double>(to);
  const auto rest = static_cast<double>(to - near);
  const double ahead =
      near == static_cast<double>(x) && __builtin_isfinite(near) ? rest : near - static_cast<double>(x);
  if (!__builtin_islessgreater(ahead, 0.0))
    return __builtin_isnan(x) ? x : static_cast<Real>(near);
  if constexpr (sizeof(Real) == sizeof(float))
    return __builtin_nextafterf(x, ahead > 0 ? __builtin_inff() : -__builtin_inff());
  else
    return __builtin_nextafter(x, ahead > 0 ? __builtin_inf() : -__builtin_inf());
}

inline double nexttoward(double x, long double to) { return step_toward(x, to); }
inline float nexttowardf(float x, long double to) { return step_toward(x, to); }

inline double nextup(double x) { return __builtin_nextafter(x, __builtin_inf()); }
inline float nextupf(float x) { return __builtin_nextafterf(x, __builtin_inff()); }
inline double nextdown(double x) { return -nextup(-x); }
inline float nextdownf(float x) { return -nextupf(-x); }

inline void sincos(double x, double* sine, double* cosine) { __builtin_sincos(x, sine, cosine); }
inline void sincosf(float x, float* sine, float* cosine) { __builtin_sincosf(x, sine, cosine); }

inline int sign_of_gamma(double x) {
  const double below = __builtin_floor(x);
  const bool is_negative =
      x == 0 ? __builtin_signbit(x) != 0 : x < 0 && x > below && 2 * __builtin_floor(below / 2) != below;
  return is_negative ? -1 : 1;
}

inline double lgamma_r(double x, int* sign) {
  *sign = sign_of_gamma(x);
  return __builtin_lgamma(x);
}

inline float lgammaf_r(float x, int* sign) {
  *sign = sign_of_gamma(x);
  return __builtin_lgammaf(x);
}

inline double drem(double x, double y) { return __builtin_remainder(x, y); }
inline float dremf(float x, float y) { return __builtin_remainderf(x, y); }

inline double nan(const char* /*payload*/) { return __builtin_nan(""); }
inline float nanf(const char* /*payload*/) { return __builtin_nanf(""); }

inline long imaxabs(long a) { return __builtin_labs(a); }
inline int ffs(int bits) { return __builtin_ffs(bits); }
inline int ffsl(long bits) { return __builtin_ffsl(bits); }
inline int ffsll(long long bits) { return __builtin_ffsll(bits); }

inline std::div_t div(int a, int b) { return {.quot = a / b, .rem = a % b}; }
inline std::ldiv_t ldiv(long a, long b) { return {.quot = a / b, .rem = a % b}; }
inline std::lldiv_t lldiv(long long a, long long b) { return {.quot = a / b, .rem = a % b}; }

} // namespace ferry::device_library
