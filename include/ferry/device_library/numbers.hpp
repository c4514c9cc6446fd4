// The parts of <cmath> and <cstdlib> that only restate other functions, and that device math libraries leave out.
#pragma once

#include <cstdint>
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

/// Past this, every finite number overflows or underflows.
inline int clamp_exponent(long exponent) {
  constexpr long limit = 1 << 16;
  return static_cast<int>(__builtin_elementwise_max(-limit, __builtin_elementwise_min(exponent, limit)));
}

inline double scalbn(double x, int exponent) { return __builtin_ldexp(x, exponent); }
inline float scalbnf(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
inline double scalbln(double x, long exponent) { return scalbn(x, clamp_exponent(exponent)); }
inline float scalblnf(float x, long exponent) { return scalbnf(x, clamp_exponent(exponent)); }

// On devices `long double` is `double`.
inline double nexttoward(double x, double to) { return __builtin_nextafter(x, to); }
inline float nexttowardf(float x, double to) {
  const auto from = static_cast<double>(x);
  if (!__builtin_islessgreater(from, to))
    return __builtin_isnan(x) ? x : static_cast<float>(to);
  return __builtin_nextafterf(x, from < to ? __builtin_inff() : -__builtin_inff());
}

inline double nan(const char* /*payload*/) { return __builtin_nan(""); }
inline float nanf(const char* /*payload*/) { return __builtin_nanf(""); }

inline std::div_t div(int a, int b) { return {.quot = a / b, .rem = a % b}; }
inline std::ldiv_t ldiv(long a, long b) { return {.quot = a / b, .rem = a % b}; }
inline std::lldiv_t lldiv(long long a, long long b) { return {.quot = a / b, .rem = a % b}; }

// x86 code generation calls these two to round to __bf16, and libgcc has them only from version 13.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
inline __bf16 __truncsfbf2(float x) {
  const auto bits = __builtin_bit_cast(std::uint32_t, x);
  const std::uint32_t rounded = __builtin_isnan(x) ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1U);
  return __builtin_bit_cast(__bf16, static_cast<std::uint16_t>(rounded >> 16));
}

inline __bf16 __truncdfbf2(double x) {
  // Rounding to odd first keeps the second rounding from going the wrong way.
  const auto nearest = static_cast<float>(x);
  auto bits = __builtin_bit_cast(std::uint32_t, nearest);
  if (__builtin_islessgreater(static_cast<double>(nearest), x))
    bits = (bits - (__builtin_fabs(static_cast<double>(nearest)) > __builtin_fabs(x) ? 1U : 0U)) | 1U;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ferry::device_library
