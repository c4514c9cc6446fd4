// Compares launches that may need no copy in with their serial runs.
#pragma once

#include "check.hpp"

inline int launches = 0, without_copy = 0;

void judge(const auto& kernel, int line = __builtin_LINE()) {
  for (const long n : {1, 2, 5, 20})
    for (const int p : {0, 1, 4, 30})
      for (const long width : {1, 3}) {
        std::vector<int> in = counting<int>(n);
        std::ranges::reverse(in);
        std::vector<int> wanted(n * width, -++launches); // What no earlier launch has left in the device's memory.
        std::vector<int> y = wanted;
        for (long i = 0; i < n; ++i)
          kernel(i, n, p, width, in, wanted);
        without_copy += moved_by([&] { ferry::offload(n, kernel, n, p, width, in, y); }).in == 0;
        const std::string values = std::to_string(n) + ", " + std::to_string(p) + ", " + std::to_string(width);
        report_unless(y == wanted, ("the serial result with " + values).c_str(), "the generated program", line);
      }
}

inline int summarize() {
  std::printf("%d of %d launches copied nothing in\n", without_copy, launches);
  return without_copy * 10 > launches ? 0 : 1;
}
