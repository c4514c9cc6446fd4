// x86 code generation calls these to round to __bf16, and libgcc has them only from version 13. The CPU device's images
// have their own, and libferry has them for the host.
#pragma once

#include <cstdint>

namespace ferry::device_library {

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
inline __bf16 __truncsfbf2(float x) {
  const auto bits = __builtin_bit_cast(std::uint32_t, x);
  const std::uint32_t rounded = __builtin_isnan(x) ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1U);
  return __builtin_bit_cast(__bf16, static_cast<std::uint16_t>(rounded >> 16));
}

/// Rounding to odd first keeps the second rounding from going the wrong way.
template <class Wide> __bf16 round_to_bf16(Wide x) {
  const auto nearest = static_cast<float>(x);
  const auto back = static_cast<Wide>(nearest);
  auto bits = __builtin_bit_cast(std::uint32_t, nearest);
  if (back < x || back > x)
    bits = (bits - ((back > x) == (x > 0) ? 1U : 0U)) | 1U;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}

inline __bf16 __truncdfbf2(double x) { return round_to_bf16(x); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

} // namespace ferry::device_library
