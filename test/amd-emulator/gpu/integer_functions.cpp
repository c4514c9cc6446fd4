// The vector instructions on integers and bits.

#include "gpu/lane_functions.hpp"

#include <algorithm>

namespace emulator {
namespace {

template <class T> void add_sums(LaneFunctions& table) {
  using Bits = BitsOf<T>;
  const std::string t = suffix_of<T>();
  define<[](Bits a, Bits b) -> Bits { return a + b; }>(table, "v_add" + t);
  define<[](Bits a, Bits b) -> Bits { return a - b; }>(table, "v_sub" + t);
  define<[](Bits a, Bits b) -> Bits { return b - a; }>(table, "v_subrev" + t);
  define<[](T a, T b) -> T { return __builtin_elementwise_add_sat(a, b); }>(table, "v_add" + t + " clamp");
  define<[](T a, T b) -> T { return __builtin_elementwise_sub_sat(a, b); }>(table, "v_sub" + t + " clamp");
  define<[](T a, T b) -> T { return __builtin_elementwise_sub_sat(b, a); }>(table, "v_subrev" + t + " clamp");
}

void add_carries(LaneFunctions& table) {
  define<[](u32 a, u32 b) { return add_with_carry(a, b, false); }>(table, "v_add_co_u32");
  define<[](u32 a, u32 b) { return subtract_with_borrow(a, b, false); }>(table, "v_sub_co_u32");
  define<[](u32 a, u32 b) { return subtract_with_borrow(b, a, false); }>(table, "v_subrev_co_u32");
  define<add_with_carry>(table, "v_addc_co_u32");
  define<subtract_with_borrow>(table, "v_subb_co_u32");
  define<[](u32 a, u32 b, bool borrow) { return subtract_with_borrow(b, a, borrow); }>(table, "v_subbrev_co_u32");
}

template <class T> u64 product_of_24_bits(T a, T b) {
  return static_cast<u64>(extract_bits(a, 0, 24)) * static_cast<u64>(extract_bits(b, 0, 24));
}

template <class T> void add_products(LaneFunctions& table) {
  using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;
  using Narrow = std::conditional_t<std::is_signed_v<T>, i16, u16>;
  const std::string t = suffix_of<T>();
  const std::string of_24 = t + (std::is_signed_v<T> ? "_i24" : "_u24");
  define<high_product<T>>(table, "v_mul_hi" + t);
  define<[](T a, T b) -> u32 { return product_of_24_bits(a, b); }>(table, "v_mul" + of_24);
  define<[](T a, T b) -> u32 { return product_of_24_bits(a, b) >> 32; }>(table, "v_mul_hi" + of_24);
  define<[](T a, T b, u32 c) -> u32 { return product_of_24_bits(a, b) + c; }>(table, "v_mad" + of_24);
  define<[](T a, T b, Wide c) {
    Flagged<Wide> sum{};
    sum.flag = __builtin_add_overflow(Wide{a} * b, c, &sum.value);
    return sum;
  }>(table, "v_mad" + suffix_of<Wide>() + t);
  define<[](Narrow a, Narrow b, u32 c) -> u32 { return (T{a} * b) + c; }>(table, "v_mad" + t + suffix_of<Narrow>());
  define<[](u16 a, u16 b, u16 c) -> u16 { return (u32{a} * b) + c; }>(table, "v_mad" + suffix_of<Narrow>());
  table["v_mad_legacy" + suffix_of<Narrow>()] = table["v_mad" + suffix_of<Narrow>()];
  define<[](T a, u32 offset, u32 width) { return extract_bits(a, offset, width % 32); }>(table, "v_bfe" + t);

  define<[](T a, T b, u32 sum) {
    for (u32 offset = 0; offset < 32; offset += 8)
      sum += extract_bits(a, offset, 8) * extract_bits(b, offset, 8);
    return sum;
  }>(table, "v_dot4" + t + (std::is_signed_v<T> ? "_i8" : "_u8"));
  define<[](T a, T b, u32 sum) {
    for (u32 offset = 0; offset < 32; offset += 16)
      sum += extract_bits(a, offset, 16) * extract_bits(b, offset, 16);
    return sum;
  }>(table, "v_dot2" + t + suffix_of<Narrow>());
}

template <class T> void add_shifts(LaneFunctions& table) {
  using Signed = std::make_signed_t<T>;
  using Count = std::conditional_t<sizeof(T) == 2, u16, u32>;
  const std::string bits = std::to_string(bits_in<T>);
  define<[](Count count, T a) { return shift_left(a, count); }>(table, "v_lshlrev_b" + bits);
  define<[](Count count, T a) { return shift_right(a, count); }>(table, "v_lshrrev_b" + bits);
  define<[](Count count, Signed a) { return shift_right(a, count); }>(table, "v_ashrrev_i" + bits);
}

/// Each byte of `selectors` chooses a byte of the two words, the sign of one of their halves, or a constant.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 both = (u64{high} << 32) | low;
  u32 result = 0;
  for (u32 offset = 0; offset < 32; offset += 8) {
    const u32 selector = extract_bits(selectors, offset, 8);
    u64 byte = selector == 12 ? 0 : 0xff;
    if (selector < 12)
      byte &= selector < 8 ? both >> (8 * selector) : extract_bits<i64>(both, (16 * (selector - 8)) + 15, 1);
    result |= byte << offset;
  }
  return result;
}

void add_bit_functions(LaneFunctions& table) {
  define<[](u32 a) { return a; }>(table, "v_mov_b32");
  define<[](u64 a) { return a; }>(table, "v_mov_b64");
  for (const char* name : {"v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"})
    table[name] = table["v_mov_b32"];
  define<[](u32 a, u32 b, bool chooses_b) { return chooses_b ? b : a; }>(table, "v_cndmask_b32");
  define<[](u32 a) { return ~a; }>(table, "v_not_b32");
  define<[](u32 a, u32 b) { return a & b; }>(table, "v_and_b32");
  define<[](u32 a, u32 b) { return a | b; }>(table, "v_or_b32");
  define<[](u32 a, u32 b) { return a ^ b; }>(table, "v_xor_b32");
  define<[](u32 a, u32 b) { return ~(a ^ b); }>(table, "v_xnor_b32");
  define<[](u32 a, u32 b, u32 c) { return a | b | c; }>(table, "v_or3_b32");
  define<[](u32 a, u32 b, u32 c) { return (a & b) | c; }>(table, "v_and_or_b32");
  define<[](u32 a, u32 b, u32 c) { return shift_left(a, b) | c; }>(table, "v_lshl_or_b32");
  define<[](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }>(table, "v_bfi_b32");
  define<[](u32 width, u32 offset) { return shift_left(shift_left(1U, width) - 1, offset); }>(table, "v_bfm_b32");
  define<[](u32 a, u32 b, u32 by) -> u32 { return ((u64{a} << 32) | b) >> (by % 32); }>(table, "v_alignbit_b32");
  define<[](u32 a, u32 b, u32 by) -> u32 { return ((u64{a} << 32) | b) >> (by % 4 * 8); }>(table, "v_alignbyte_b32");
  define<permute_bytes>(table, "v_perm_b32");
  define<[](u32 a) { return __builtin_bitreverse32(a); }>(table, "v_bfrev_b32");
  define<[](u32 a, u32 b) -> u32 { return std::popcount(a) + b; }>(table, "v_bcnt_u32_b32");
  define<lowest_one<u32>>(table, "v_ffbl_b32");
  define<highest_one<u32>>(table, "v_ffbh_u32");
  define<highest_unlike_sign<i32>>(table, "v_ffbh_i32");
}

template <class T, class Wide> u32 pack_saturated(Wide low, Wide high) {
  const auto fit = [](Wide a) -> u32 {
    return to_bits<T>(std::clamp<Wide>(a, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  };
  return fit(low) | (fit(high) << 16);
}

} // namespace

void add_integer_functions(LaneFunctions& table) {
  [&]<class... T>(T...) { (add_orderings<T>(table), ...); }(i16{}, u16{}, i32{}, u32{}, i64{}, u64{});
  [&]<class... T>(T...) { (add_sums<T>(table), ...); }(i16{}, u16{}, i32{}, u32{});
  [&]<class... T>(T...) { (add_shifts<T>(table), ...); }(u16{}, u32{}, u64{});
  add_products<i32>(table);
  add_products<u32>(table);
  add_carries(table);
  add_bit_functions(table);
  define<[](u16 a, u16 b) -> u16 { return u32{a} * b; }>(table, "v_mul_lo_u16");
  define<[](u32 a, u32 b) { return a * b; }>(table, "v_mul_lo_u32");
  define<[](u32 a, u32 b, u32 c) { return a + b + c; }>(table, "v_add3_u32");
  define<[](u32 a, u32 b, u32 c) { return (a ^ b) + c; }>(table, "v_xad_u32");
  define<[](u32 a, u32 b, u32 c) { return maximum(a, b) - minimum(a, b) + c; }>(table, "v_sad_u32");
  define<[](u32 a, u32 b, u32 c) { return shift_left(a + b, c); }>(table, "v_add_lshl_u32");
  define<[](u32 a, u32 b, u32 c) { return shift_left(a, b) + c; }>(table, "v_lshl_add_u32");
  define<[](u64 a, u32 b, u64 c) { return shift_left(a, b % 8) + c; }>(table, "v_lshl_add_u64");
  define<pack_saturated<i16, i32>>(table, "v_cvt_pk_i16_i32");
  define<pack_saturated<u16, u32>>(table, "v_cvt_pk_u16_u32");
}

} // namespace emulator
