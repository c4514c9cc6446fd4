// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#define APPEND(digit) ferry::offload(y.size(), [&](std::size_t i) { y[i] = (y[i] * 10) + (digit); })
#define APPEND_TWO(first, second) (APPEND(first), APPEND(second))

template <int Digit> constexpr auto appender = [](std::size_t i, std::vector<long>& y) { y[i] = (y[i] * 10) + Digit; };

template <int Digit> void append(std::vector<long>& y) { APPEND(Digit); }

inline void all_digits(std::vector<long>& y) {
#ifndef FERRY_DEVICE_PASS
  // This shifts the numbers that the host gives the lambdas after it.
  const auto host_only = [&](std::size_t i) { y[i] = 0; };
  host_only(0);
#endif
  APPEND_TWO(1, 2);
#define DIGIT 3
#include "../Inputs/fragment.inc"
#define DIGIT 4
#include "../Inputs/fragment.inc"
  append<5>(y);
  append<6>(y);
  ferry::offload(y.size(), appender<7>, y);
  ferry::offload(y.size(), appender<8>, y);
}

int main() {
  std::vector<long> y(10);
  all_digits(y);
  REQUIRE(all_equal(y, 12'345'678));
}
