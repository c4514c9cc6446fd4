// The functions that x86 code calls to round a number to __bf16. libgcc has them only from version 13, so the CPU
// device's images get them from here. libferry provides them for host code.
#pragma once

#include <cstdint>

namespace ferry::device_library {

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming)
inline __bf16 __truncsfbf2(float x) {
  const auto bits = __builtin_bit_cast(std::uint32_t, x);
  const std::uint32_t rounded = __builtin_isnan(x) ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1U);
  return __builtin_bit_cast(__bf16, static_cast<std::uint16_t>(rounded >> 16));
}

/// Rounds to `float` and then to __bf16. The first rounding makes the last bit odd if it is inexact, which keeps the
/// second from going the wrong way at a tie.
template <class Wide> __bf16 round_to_bf16(Wide x) {
  const auto nearest = static_cast<float>(x);
  const auto back = static_cast<Wide>(nearest);
  auto bits = __builtin_bit_cast(std::uint32_t, nearest);
  if (back < x || back > x)
    bits = (bits - ((back > x) == (x > 0) ? 1U : 0U)) | 1U;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}

inline __bf16 __truncdfbf2(double x) { return round_to_bf16(x); }
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)

} // namespace ferry::device_library
