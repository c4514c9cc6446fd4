// RUN: %build %s -o %t -fplugin-arg-ferry-keep=%t.kept && %run %t
// RUN: FileCheck %s < %t.kept/parts_of_numbers_are_stored_as_bits.sm_75.ptx
#include "check.hpp"

#include <bit>

struct Padded {
  float narrow;
  double wide;
};

struct [[gnu::packed]] Packed {
  std::uint8_t low_byte;
  double wide;
  float narrow;
  _Float16 half;
  std::uint32_t low_word;
};

// An assignment of a whole struct keeps its alignment.
// CHECK-LABEL: .entry ferry_kernel_0_tuned
// CHECK-NOT: st.global.b8
// CHECK-LABEL: .entry ferry_kernel_1_general
// CHECK-NOT: {{st.global.b(8|16).*\], %rd?[0-9]}}
// CHECK-NOT: {{st.global.b32.*\], %rd[0-9]}}
[[ferry::kernel]] void aligned(int i, std::span<Padded> out) {
  out[i] = {.narrow = static_cast<float>(i) / 3, .wide = i / 7.0};
}

[[ferry::kernel]] void unaligned(int i, std::span<Packed> out) {
  const double wide = i / 7.0;
  out[i].low_byte = static_cast<std::uint8_t>(std::bit_cast<std::uint64_t>(wide));
  out[i].wide = wide;
  out[i].narrow = static_cast<float>(i) / 3;
  out[i].half = static_cast<_Float16>(i) * static_cast<_Float16>(1.37);
  out[i].low_word = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(wide));
}

int main() {
  std::vector<Padded> padded(100);
  std::vector<Packed> packed(100);
  std::vector<Packed> wanted(100);
  ferry::offload<aligned>(100, padded);
  ferry::offload<unaligned>(100, packed);
  for (int i = 0; i < 100; ++i) {
    unaligned(i, wanted);
    REQUIRE(padded[i].wide == wanted[i].wide && padded[i].narrow == wanted[i].narrow);
  }
  REQUIRE(std::ranges::equal(std::as_bytes(std::span(packed)), std::as_bytes(std::span(wanted))));
}
