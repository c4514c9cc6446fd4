// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <atomic>
#include <cfloat>
#include <limits>
#include <numbers>
#include <random>

namespace {

using Wide = __int128;
using Unsigned = unsigned __int128;

struct Converted {
  double real, from_unsigned, from_odd, from_huge;
  float single, half;
  Wide back, quotient;
  Unsigned back_from_single;
  bool operator==(const Converted&) const = default;
};

Converted convert(Wide x) {
  const auto real = static_cast<double>(x >> 1);
  return {.real = static_cast<double>(x),
          .from_unsigned = static_cast<double>(static_cast<Unsigned>(x)),
          .from_odd = static_cast<double>(static_cast<_BitInt(100)>(x)),
          .from_huge = static_cast<double>(static_cast<_BitInt(256)>(x) << 100),
          .single = static_cast<float>(x),
          .half = static_cast<float>(static_cast<_Float16>(x)),
          .back = static_cast<Wide>(real),
          .quotient = (x / ((x >> 70) | 3)) + (x % 1000003),
          .back_from_single = static_cast<Unsigned>(static_cast<float>(std::abs(real)))};
}

void wide_integers_convert_as_on_the_host() {
  std::vector<Wide> x = {0, -1, std::numeric_limits<std::int64_t>::min(), static_cast<Wide>(Unsigned{1} << 127)};
  std::mt19937_64 random(1);
  for (int shift = 0; shift < 127; ++shift) {
    x.push_back(static_cast<Wide>((Unsigned{random()} << 64) | random()) >> shift);
    // Ties of both types, and their neighbours.
    for (const int digits : {24, 53})
      for (const int step : {-1, 0, 1})
        x.push_back((Wide{1} << shift) + (Wide{1} << shift >> digits) + step);
  }
  std::vector<Converted> got(x.size());
  ferry::offload(x.size(), [&](std::size_t i) { got[i] = convert(x[i]); });
  for (std::size_t k = 0; k < x.size(); ++k)
    REQUIRE(got[k] == convert(x[k]));
}

constexpr auto multiplier = static_cast<std::uint64_t>(std::numbers::egamma_v<long double> * 0x1p64L);
constexpr auto thirds = [] {
  std::array<std::uint64_t, 4> table{};
  for (std::size_t k = 0; k < table.size(); ++k)
    table[k] = static_cast<std::uint64_t>(0x1p62L * k / 3);
  return table;
}();

struct Precise {
  long double value;
  int tag;
};

constexpr std::array<Precise, 2> tagged = {{{.value = 0.1L, .tag = 5}, {.value = 0.2L, .tag = 6}}};

std::uint64_t mixed(std::size_t k) {
  return (multiplier * k) + thirds[k % 4] + tagged[k % 2].tag + sizeof(Precise) + LDBL_MANT_DIG +
         static_cast<std::uint64_t>(((1 + 0x1p-60L) - 1) * 0x1p62L);
}

void constants_have_the_hosts_long_double() {
  std::vector<std::uint64_t> y(8);
  std::vector<Precise> precise(8, {.value = 1, .tag = 3});
  std::vector<double> steps(8);
  ferry::offload(y.size(), [&](std::size_t i) {
    y[i] = mixed(i) + precise[i].tag;
    steps[i] = std::nexttoward(static_cast<double>(i), 1 + 0x1p-60L);
  });
  for (std::size_t k = 0; k < y.size(); ++k)
    REQUIRE(y[k] == mixed(k) + 3 && steps[k] == std::nexttoward(static_cast<double>(k), 1 + 0x1p-60L));
}

void the_host_rounds_to_bfloat() {
  // Just above a tie, by less than a float can hold.
  const std::vector<__bf16> x = {static_cast<__bf16>(at_run_time(1.5F)),
                                 static_cast<__bf16>(at_run_time(257 + 0x1p-30)),
                                 static_cast<__bf16>(at_run_time(-257 - 0x1p-55L))};
  std::vector<float> y(3);
  ferry::offload(3, [&](int i) { y[i] = static_cast<float>(x[i]); });
  REQUIRE(y == std::vector{1.5F, 258.0F, -258.0F});
}

void atomic_sums_keep_subnormals() {
  constexpr float least = std::numeric_limits<float>::denorm_min();
  constexpr float normal = std::numeric_limits<float>::min();
  std::vector<float> sums = {0, 5 * least, 1.5F * normal, 0};
  const std::vector<float> amounts = {least, 0, -normal / 1024, 0.25F};
  ferry::offload(4 * 1024, [&](int i) { std::atomic_ref(sums[i % 4]) += amounts[i % 4]; });
  REQUIRE(sums == std::vector{1024 * least, 5 * least, normal / 2, 256.0F});
}

/// AMD's GPUs add four such products in one instruction, but only in 32 bits.
void products_of_bytes_make_a_long_sum() {
  const std::vector<signed char> x(at_run_time(256), -3);
  std::vector<long> sums(2, 1L << 40);
  const int length = at_run_time(128);
  ferry::offload(2, [&](int i) {
    for (int k = 0; k < length; ++k)
      sums[i] += static_cast<long>(x[(i * length) + k] * x[k]);
  });
  REQUIRE(all_equal(sums, (1L << 40) + (9L * 128)));
}

} // namespace

int main() {
  wide_integers_convert_as_on_the_host();
  constants_have_the_hosts_long_double();
  the_host_rounds_to_bfloat();
  atomic_sums_keep_subnormals();
  products_of_bytes_make_a_long_sum();
}
