// The vector instructions on floating-point numbers.
//
// A GPU's reciprocal, square root, exponential and their like are approximations, whose last bits no document gives.
// Here they are correctly rounded for `float`, and about as rough as the GPU's for `double`.

#include "gpu/lane_functions.hpp"

#include "llvm/ADT/APInt.h"

#include <algorithm>
#include <numbers>

namespace emulator {
namespace {

/// The type in which the host computes with a `T`.
template <class T> using Host = std::conditional_t<std::is_same_v<T, f16>, float, T>;

template <class T> T multiply_add(T a, T b, T c) {
  using Exact = std::conditional_t<std::is_same_v<T, f16>, double, T>;
  return static_cast<T>(std::fma(Exact{a}, Exact{b}, Exact{c}));
}

template <class T> bool is_in_class(T a, u32 classes) {
  constexpr unsigned digits = sizeof(T) == 2 ? 11 : std::numeric_limits<Host<T>>::digits;
  const u64 bits = to_bits(a);
  if (__builtin_isnan(a)) // Bit 0 stands for a signalling NaN, and bit 1 for a quiet one.
    return (classes >> extract_bits(bits, digits - 2, 1) & 1) != 0;
  // The bits from 2 to 9 run from the negative infinity to the positive one.
  const int size = __builtin_fpclassify(0, 3, 2, 1, 0, a);
  return (classes >> (bits >> (bits_in<T> - 1) != 0 ? 5 - size : 6 + size) & 1) != 0;
}

template <class T, double (*Function)(double)> T approximate(T a) {
  if constexpr (std::is_same_v<T, float>)
    return flush_subnormal(static_cast<float>(Function(double{flush_subnormal(a)})));
  const T result = static_cast<T>(Function(double{a}));
  constexpr u64 unreliable_bits = sizeof(T) == 8 ? (1 << 28) - 1 : 0;
  return __builtin_isnormal(result) ? from_bits<T>(to_bits(result) & ~unreliable_bits) : result;
}

double reciprocal(double a) { return 1 / a; }
double reciprocal_root(double a) { return 1 / std::sqrt(a); }
double sine_of_turns(double a) { return std::sin(2 * std::numbers::pi * std::remainder(a, 1)); }
double cosine_of_turns(double a) { return std::cos(2 * std::numbers::pi * std::remainder(a, 1)); }

template <class T> void add_comparisons(LaneFunctions& table) {
  const std::string t = suffix_of<T>();
  add_orderings<T>(table);
  define<[](T a, T b) -> bool { return __builtin_islessgreater(a, b); }>(table, "v_cmp_lg" + t);
  define<[](T a, T b) { return !__builtin_islessgreater(a, b); }>(table, "v_cmp_nlg" + t);
  define<[](T a, T b) { return !__builtin_isunordered(a, b); }>(table, "v_cmp_o" + t);
  define<[](T a, T b) -> bool { return __builtin_isunordered(a, b); }>(table, "v_cmp_u" + t);
  define<[](T a, T b) { return !(a < b); }>(table, "v_cmp_nlt" + t);
  define<[](T a, T b) { return !(a <= b); }>(table, "v_cmp_nle" + t);
  define<[](T a, T b) { return !(a > b); }>(table, "v_cmp_ngt" + t);
  define<[](T a, T b) { return !(a >= b); }>(table, "v_cmp_nge" + t);
  define<is_in_class<T>>(table, "v_cmp_class" + t);
}

template <class T> void add_arithmetic(LaneFunctions& table) {
  using Exponent = std::conditional_t<sizeof(T) == 2, i16, i32>;
  const std::string t = suffix_of<T>();
  add_comparisons<T>(table);
  define<[](T a, T b) -> T { return a + b; }>(table, "v_add" + t);
  define<[](T a, T b) -> T { return a - b; }>(table, "v_sub" + t);
  define<[](T a, T b) -> T { return b - a; }>(table, "v_subrev" + t);
  define<[](T a, T b) -> T { return a * b; }>(table, "v_mul" + t);
  define<multiply_add<T>>(table, "v_fma" + t);
  define<[](T a) -> T { return std::floor(Host<T>{a}); }>(table, "v_floor" + t);
  define<[](T a) -> T { return std::ceil(Host<T>{a}); }>(table, "v_ceil" + t);
  define<[](T a) -> T { return std::trunc(Host<T>{a}); }>(table, "v_trunc" + t);
  define<[](T a) -> T { return std::nearbyint(Host<T>{a}); }>(table, "v_rndne" + t);
  define<[](T a) {
    const T fraction = static_cast<T>(a - std::floor(Host<T>{a}));
    return fraction == 1 ? from_bits<T>(to_bits(fraction) - 1) : fraction;
  }>(table, "v_fract" + t);
  define<[](T a, Exponent power) -> T { return std::ldexp(Host<T>{a}, power); }>(table, "v_ldexp" + t);
  define<[](T a) -> T {
    int exponent = 0;
    return std::frexp(Host<T>{a}, &exponent);
  }>(table, "v_frexp_mant" + t);
  define<[](T a) -> Exponent { return __builtin_isfinite(a) && a != 0 ? std::ilogb(Host<T>{a}) + 1 : 0; }>(
      table, "v_frexp_exp" + suffix_of<Exponent>() + t);

  define<approximate<T, reciprocal>>(table, "v_rcp" + t);
  define<approximate<T, reciprocal_root>>(table, "v_rsq" + t);
  define<approximate<T, std::sqrt>>(table, "v_sqrt" + t);
  if constexpr (sizeof(T) < 8) {
    define<approximate<T, std::exp2>>(table, "v_exp" + t);
    define<approximate<T, std::log2>>(table, "v_log" + t);
    define<approximate<T, sine_of_turns>>(table, "v_sin" + t);
    define<approximate<T, cosine_of_turns>>(table, "v_cos" + t);
  }

  // These three occur only together, as the steps of a correctly rounded division. Here the last does all the work.
  define<[](T a, T, T) { return Flagged<T>{a, false}; }>(table, "v_div_scale" + t);
  define<multiply_add<T>>(table, "v_div_fmas" + t);
  define<[](T, T divisor, T dividend) -> T { return dividend / divisor; }>(table, "v_div_fixup" + t);
}

/// A conversion to an integer saturates, and makes zero of a NaN.
template <class To, class From> To convert(From a) {
  if constexpr (!is_real<To>) {
    using Limits = std::numeric_limits<To>;
    return __builtin_isnan(a) ? 0 : static_cast<To>(std::clamp<double>(a, Limits::min(), Limits::max()));
  }
  return static_cast<To>(a);
}

template <class A, class B> void add_conversions(LaneFunctions& table) {
  define<convert<A, B>>(table, "v_cvt" + suffix_of<A>() + suffix_of<B>());
  define<convert<B, A>>(table, "v_cvt" + suffix_of<B>() + suffix_of<A>());
}

template <unsigned Number> float convert_byte(u32 a) { return static_cast<float>(extract_bits(a, 8 * Number, 8)); }

constexpr unsigned digits_of_two_over_pi = 1201;

/// Returns 2 / pi times 2^1201, by Machin's formula.
llvm::APInt scaled_two_over_pi() {
  constexpr unsigned precision = digits_of_two_over_pi + 64;
  constexpr unsigned width = 2 * precision;
  const auto arctangent_of_inverse = [](u64 x) {
    llvm::APInt sum(width, 0);
    llvm::APInt power = llvm::APInt::getOneBitSet(width, precision).udiv(x);
    for (u64 k = 1; !power.isZero(); k += 2, power = power.udiv(x * x))
      sum += k % 4 == 1 ? power.udiv(k) : -power.udiv(k);
    return sum;
  };
  const llvm::APInt half_pi = (8 * arctangent_of_inverse(5)) - (2 * arctangent_of_inverse(239));
  return llvm::APInt::getOneBitSet(width, precision + digits_of_two_over_pi).udiv(half_pi);
}

/// Returns 53 bits of 2 / pi: the piece of that number which the reduction of the angle `a` needs.
double piece_of_two_over_pi(double a, u32 piece) {
  static const llvm::APInt digits = scaled_two_over_pi();
  const int exponent = static_cast<int>(extract_bits(to_bits(a), 52, 11));
  const int skipped = (53 * static_cast<int>(piece % 32)) + std::max(exponent - 1077, 0);
  const llvm::APInt shifted = digits.shl(std::min<unsigned>(skipped, digits_of_two_over_pi));
  return std::ldexp(shifted.extractBitsAsZExtValue(53, digits_of_two_over_pi - 53),
                    (exponent >= 1968 ? 128 : 0) - 53 - skipped);
}

} // namespace

void add_floating_functions(LaneFunctions& table) {
  add_arithmetic<f16>(table);
  add_arithmetic<float>(table);
  add_arithmetic<double>(table);
  add_conversions<f16, i16>(table);
  add_conversions<f16, u16>(table);
  add_conversions<f16, float>(table);
  add_conversions<float, i32>(table);
  add_conversions<float, u32>(table);
  add_conversions<float, double>(table);
  add_conversions<double, i32>(table);
  add_conversions<double, u32>(table);
  define<convert_byte<0>>(table, "v_cvt_f32_ubyte0");
  define<convert_byte<1>>(table, "v_cvt_f32_ubyte1");
  define<convert_byte<2>>(table, "v_cvt_f32_ubyte2");
  define<convert_byte<3>>(table, "v_cvt_f32_ubyte3");
  define<[](f16 low, f16 high) { return to_bits(low) | (u32{to_bits(high)} << 16); }>(table, "v_pack_b32_f16");
  define<[](float a, float b, float c) {
    return flush_subnormal(flush_subnormal(flush_subnormal(a) * flush_subnormal(b)) + flush_subnormal(c));
  }>(table, "v_mad_f32");
  define<[](u32 a, u32 b, float sum) {
    const auto product = [&](u32 shift) { return double{from_bits<f16>(a >> shift)} * from_bits<f16>(b >> shift); };
    return flush_subnormal(static_cast<float>(product(0) + product(16) + flush_subnormal(sum)));
  }>(table, "v_dot2_f32_f16");
  define<[](float a) { return convert<i32>(std::floor(a)); }>(table, "v_cvt_flr_i32_f32");
  define<[](float a) { return convert<i32>(std::floor(a + 0.5)); }>(table, "v_cvt_rpi_i32_f32");
  define<piece_of_two_over_pi>(table, "v_trig_preop_f64");
  table["v_rcp_iflag_f32"] = table["v_rcp_f32"];
}

} // namespace emulator
