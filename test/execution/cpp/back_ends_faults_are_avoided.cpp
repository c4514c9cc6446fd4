// Left alone, LLVM 22 compiles each of these kernels wrongly for some GPUs.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <climits>

namespace {

void sixteen_bits_stay_sixteen_bits() {
  const std::vector<short> a = {-300};
  const std::vector<short> b = {2};
  std::vector<unsigned> y = {1};
  ferry::offload(1, [&](int i) { y[i] += static_cast<std::uint16_t>(static_cast<short>(a[i] * b[i]) >> 8); });
  REQUIRE(y[0] == 0xfffe);
}

std::uint64_t fall_through(std::uint64_t x, unsigned limit, const std::vector<std::uint64_t>& table) {
  const auto look_up = [&](std::uint64_t key) { return table[key % 4096 < limit ? 1 : 3]; };
  const std::uint64_t a = x * 925004778830725651U >> 7;
  std::uint64_t sum = x;
  switch (a % 5) {
  case 0:
    sum += look_up(x);
    [[fallthrough]];
  case 3:
    sum += look_up(a);
    break;
  default:
    break;
  }
  return sum + look_up(x * 3460929797651585073U >> 3);
}

void every_case_of_a_switch_keeps_its_values() {
  const std::vector<std::uint64_t> table = {1, 2, 3, 4};
  const std::vector<unsigned> limits(64, 5);
  std::vector<std::uint64_t> y(64);
  ferry::offload(64, [&](int i) { y[i] = fall_through(i * 0x9e3779b97f4a7c15, limits[i], table); });
  for (int i = 0; i < 64; ++i)
    REQUIRE(y[i] == fall_through(i * 0x9e3779b97f4a7c15, limits[i], table));
}

template <class T> void a_tie_of_zeros_goes_as_written() {
  const std::vector<T> x = {0.0, -0.0};
  const std::vector<int> whole = {0, 0};
  const auto choices = [&](int i) {
    const T zero = 0;
    const auto converted = static_cast<T>(whole[i]);
    return std::array{std::min(zero, x[i]),  std::max(x[i], zero),      std::min(x[i], -zero),
                      std::max(-zero, x[i]), std::min(converted, x[i]), std::clamp<T>(x[i], 0, 1)};
  };
  for (int which = 0; which < 6; ++which) {
    std::vector<T> y(2);
    ferry::offload(2, [&](int i) { y[i] = choices(i)[which]; });
    for (int i = 0; i < 2; ++i)
      REQUIRE(std::signbit(y[i]) == std::signbit(choices(i)[which]));
  }
}

void ilogb_agrees_with_the_macros() {
  const std::vector<float> x = {NAN, 0, INFINITY, 8};
  std::vector<int> y(x.size());
  ferry::offload(x.size(), [&](int i) { y[i] = std::ilogb(x[i]); });
  REQUIRE(y == std::vector{FP_ILOGBNAN, FP_ILOGB0, INT_MAX, 3});
}

} // namespace

int main() {
  sixteen_bits_stay_sixteen_bits();
  every_case_of_a_switch_keeps_its_values();
  a_tie_of_zeros_goes_as_written<float>();
  a_tie_of_zeros_goes_as_written<double>();
  ilogb_agrees_with_the_macros();
}
