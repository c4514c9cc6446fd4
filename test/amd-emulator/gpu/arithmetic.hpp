// The arithmetic that scalar instructions, vector instructions and atomic updates have in common.
//
// Each function is defined for every input, since the emulator also computes the lanes that are switched off.
#pragma once

#include "gpu/registers.hpp"

#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

namespace emulator {

template <class T> constexpr bool is_real = std::is_same_v<T, f16> || std::is_floating_point_v<T>;
template <class T> constexpr unsigned bits_in = 8 * sizeof(T);
template <class T> using BitsOf = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;

template <class T> T from_bits(u64 bits) { return std::bit_cast<T>(static_cast<BitsOf<T>>(bits)); }
template <class T> BitsOf<T> to_bits(T value) { return std::bit_cast<BitsOf<T>>(value); }

/// Returns how mnemonics end for the type, such as "_u32".
template <class T> std::string suffix_of() {
  const char* integer = std::is_signed_v<T> ? "_i" : "_u";
  return (is_real<T> ? "_f" : integer) + std::to_string(bits_in<T>);
}

/// A result, and the carry or condition that the instruction also sets.
template <class T> struct Flagged {
  T value;
  bool flag;
};

/// The result of a function, split into the types of its value and its flag. Either may be missing.
template <class T> struct ResultParts {
  using Value = std::conditional_t<std::is_same_v<T, bool>, void, T>;
  static constexpr bool has_flag = std::is_same_v<T, bool>;
  static T value(T result) { return result; }
  static bool flag(T result) { return result; }
};
template <class T> struct ResultParts<Flagged<T>> {
  using Value = T;
  static constexpr bool has_flag = true;
  static T value(Flagged<T> result) { return result.value; }
  static bool flag(Flagged<T> result) { return result.flag; }
};

inline Flagged<u32> add_with_carry(u32 a, u32 b, bool carry) {
  const u32 sum = a + b + (carry ? 1 : 0);
  return {sum, carry ? sum <= a : sum < a};
}
inline Flagged<u32> subtract_with_borrow(u32 a, u32 b, bool borrow) {
  return {a - b - (borrow ? 1 : 0), borrow ? a <= b : a < b};
}

template <class T> T high_product(T a, T b) { return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b) >> 32); }
template <class T> T shift_left(T a, u32 count) { return static_cast<T>(a << (count % bits_in<T>)); }
template <class T> T shift_right(T a, u32 count) { return static_cast<T>(a >> (count % bits_in<T>)); }

/// Of a number and a NaN, these two return the number. Negative zero is the lesser zero.
template <class T> T minimum(T a, T b) {
  if constexpr (is_real<T>)
    if (a == b || __builtin_isnan(b))
      return a == b ? from_bits<T>(to_bits(a) | to_bits(b)) : a;
  return a < b ? a : b;
}
template <class T> T maximum(T a, T b) {
  if constexpr (is_real<T>)
    if (a == b || __builtin_isnan(b))
      return a == b ? from_bits<T>(to_bits(a) & to_bits(b)) : a;
  return a > b ? a : b;
}

/// Returns `width` bits from `offset` on. A signed type extends their sign.
template <class T> T extract_bits(T word, u32 offset, u32 width) {
  if (width == 0 || width >= bits_in<T>)
    return width == 0 ? 0 : shift_right(word, offset);
  return shift_right(shift_left(shift_right(word, offset), bits_in<T> - width), bits_in<T> - width);
}

// These three return -1 if there is no such bit.
template <class T> i32 lowest_one(T a) { return a == 0 ? -1 : std::countr_zero(a); }
template <class T> i32 highest_one(T a) { return a == 0 ? -1 : std::countl_zero(a); }
template <class T> i32 highest_unlike_sign(T a) { return highest_one(to_bits<T>(a < 0 ? ~a : a)); }

inline float flush_subnormal(float a) { return std::abs(a) < std::numeric_limits<float>::min() ? a * 0 : a; }

} // namespace emulator
