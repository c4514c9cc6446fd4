// A wave's registers, in one numbering: the scalar ones as the encoding has them, and then the vector ones.
#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <cstdint>

namespace emulator {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f16 = _Float16;

namespace reg {
inline constexpr unsigned flat_scratch = 102, vcc = 106, m0 = 124, exec = 126, scc = 128;
inline constexpr unsigned first_vector = 130, first_accumulator = first_vector + 256, count = first_accumulator + 256;
/// Where the registers start that assembly calls `s`, `v` and `a`.
inline constexpr std::array files = {0U, first_vector, first_accumulator};
} // namespace reg

using RegisterSet = std::bitset<reg::count>;

inline constexpr unsigned lane_count = 64;
inline constexpr u64 all_lanes = ~u64{0};

/// A word for each lane of a wave.
struct alignas(32) Lanes : std::array<u32, lane_count> {};

// Clang turns a conversion between these two into a few instructions.
using LaneWords [[clang::ext_vector_type(lane_count), gnu::aligned(32), gnu::may_alias]] = u32;
using LaneBits [[clang::ext_vector_type(lane_count)]] = bool;

/// Returns a bit for each lane whose word is not zero.
inline u64 ballot(const Lanes& lanes) {
  return __builtin_bit_cast(u64, __builtin_convertvector(reinterpret_cast<const LaneWords&>(lanes), LaneBits));
}

/// Returns 0 or 1. It shifts only 32 bits, so that a loop over the lanes takes eight at a time.
inline u32 lane_bit(u64 mask, unsigned lane) {
  return (lane < 32 ? static_cast<u32>(mask) : static_cast<u32>(mask >> 32)) >> (lane % 32) & 1;
}

/// Copies the words of the lanes whose bits are set.
inline void copy_lanes(u64 mask, const Lanes& from, Lanes& to) {
  if (mask == all_lanes) {
    to = from;
    return;
  }
  for (unsigned lane = 0; lane < lane_count; ++lane)
    to[lane] ^= (to[lane] ^ from[lane]) & -lane_bit(mask, lane);
}

void for_each_lane(u64 mask, const auto& work) {
  for (; mask != 0; mask &= mask - 1)
    work(static_cast<unsigned>(std::countr_zero(mask)));
}

} // namespace emulator
