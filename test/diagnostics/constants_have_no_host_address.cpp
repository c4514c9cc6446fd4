// RUN: %verify %s
#include <ferry/ferry.hpp>

#include <array>

constexpr std::array<int, 3> table = {1, 2, 3};

void compare(const std::array<int, 3>& given, std::vector<int>& y) {
  // expected-error@+1 {{cannot compare an argument's address with that of a constant}}
  ferry::offload(9, [&](int i) { y[i] = &given == &table; });
  ferry::offload(9, [&](int i) {
    for (const int value : i % 2 == 0 ? given : table)
      y[i] += value;
  });
}
