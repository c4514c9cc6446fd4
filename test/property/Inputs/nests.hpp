// Compares a loop nest of nests.py with the serial loop, at several sizes. Under FERRY_SCHEDULE_SEED, each of the launches
// at one size gets another schedule.
#pragma once

#include "check.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <random>
#include <span>

#define PARAMETERS                                                                                                     \
  int m, int n, int q, int p, int pitch, std::span<const float> a, const double *b, const std::vector<int>&c,          \
      const std::vector<float>&odd, const std::vector<int>&list, std::span<float> y, std::vector<int>&z,               \
      std::vector<int>&bins, int &total, float &most

/// Tells the zeros apart, but not one NaN from another.
inline int bits(float number) { return number != number ? 77 : std::bit_cast<int>(number) >> 12; }

struct Outputs {
  std::vector<float> y;
  std::vector<int> z, bins;
  int total = 5;
  float most = -1;

  bool operator==(const Outputs& other) const {
    return std::memcmp(y.data(), other.y.data(), y.size() * sizeof(float)) == 0 && z == other.z && bins == other.bins &&
           total == other.total && bits(most) == bits(other.most);
  }
};

struct Case {
  Case(int m, int n, int q, int p)
      : m(m), n(n), q(q), p(p), pitch(((std::max(q, 2) + 2) * (std::max(n, q) + 2)) & ~(p & 1)) {
    std::mt19937 dice(m + n);
    const int size = ((std::max({m, q, 4}) + 2) * (std::max(n, q) + 2)) + 16;
    for (int k = 0; k < size; ++k) {
      a.push_back(static_cast<int>(dice() % 7) - 3);
      b.push_back(static_cast<int>(dice() % 7) - 3);
      c.push_back(static_cast<int>(dice() % 7) - 3);
      list.push_back(dice() % 9);
      // Stretches of these have a zero as their least or their greatest number, and few have a NaN.
      const float side = k / ((2 * n) + 1) % 2 == 0 ? 1 : -1;
      odd.push_back(dice() % ((4 * n) + 9) == 0 ? NAN : std::array{0.0F, -0.0F, side, 2 * side}[dice() % 4]);
    }
    start = {.y = std::vector<float>((m * pitch) + 16, 1), .z = counting<int>(8L * m), .bins = counting<int>(9)};
  }

  void with(Outputs& out, const auto& work) const {
    const int skew = p == 2 ? 1 : 0;
    work(m, n, q, p, pitch, std::span(a).subspan(skew), b.data(), c, odd, list, std::span(out.y).subspan(skew), out.z,
         out.bins, out.total, out.most);
  }

  int m, n, q, p, pitch;
  std::vector<float> a, odd;
  std::vector<double> b;
  std::vector<int> c, list;
  Outputs start;
};

inline const std::vector<Case>& cases() {
  static const std::vector<Case> all = {{5, 131, 3, 1}, {37, 64, 20, 1}, {3, 1030, 2, 2}, {67, 21, 70, 0},
                                        {9, 0, 5, 1},   {1, 1, 1, 1},    {10, 37, 37, 2}};
  return all;
}

template <int Rank> void judge(const auto& kernel, int line = __builtin_LINE()) {
  for (const Case& given : cases()) {
    Outputs wanted = given.start;
    given.with(wanted, [&](auto&&... arguments) {
      for (int i = 0; i < given.m; ++i)
        if constexpr (Rank == 1)
          kernel(i, arguments...);
        else
          for (int j = 0; j < given.q; ++j)
            kernel(i, j, arguments...);
    });
    for (int launch = 0; launch < or_if_emulated(4, 1); ++launch) {
      Outputs got = given.start;
      given.with(got, [&](auto&&... arguments) {
        if constexpr (Rank == 1)
          ferry::offload(given.m, kernel, arguments...);
        else
          ferry::offload(ferry::Shape{given.m, given.q}, kernel, arguments...);
      });
      report_unless(got == wanted, ("as the serial loop, with n = " + std::to_string(given.n)).c_str(), "the nest",
                    line);
    }
  }
}
