// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"
#include "faulty_device.hpp"

#include <thread>

[[ferry::kernel]] void bump(std::size_t i, std::span<int> y) { ++y[i]; }

int main() {
  constexpr std::size_t n = 1 << 18;
  faulty::capacity = n * sizeof(int) * 7 / 2;
  std::vector arrays(6, std::vector<int>(n));
  for (int round = 0; round < 3; ++round)
    for (std::vector<int>& y : arrays) {
      ferry::offload<bump>(n, y);
      if (&y == &arrays[4])
        const ferry::Buffer<int> large(5 * n / 2);
    }
  REQUIRE(std::ranges::all_of(arrays, [](const auto& y) { return all_equal(y, 3); }));

  // So do another thread's, while it goes on working.
  std::atomic<bool> is_done = false;
  int rounds = 0;
  {
    const std::jthread holder([&] {
      for (; !is_done.load(std::memory_order_acquire) || rounds == 0; ++rounds) {
        ferry::offload<bump>(n, arrays[0]);
        ferry::offload<bump>(n, arrays[1]);
        arrays[1][rounds % n] -= 1;
      }
    });
    std::vector<int> large(5 * n / 2);
    for (int round = 0; round < 10; ++round) {
      ferry::offload<bump>(large.size(), large);
      std::this_thread::yield();
    }
    is_done = true;
    REQUIRE(all_equal(large, 10));
  }
  REQUIRE(all_equal(arrays[0], 3 + rounds) && arrays[1][0] == 2 + rounds && arrays[1][n - 1] == 3 + rounds);

  std::vector<int> too_large(4 * n, 5);
  require_error({"out of memory", "'too_large'"}, [&] {
    for (int round = 0; round < 2; ++round) {
      ferry::offload<bump>(n, arrays[5]);
      ferry::offload<bump>(too_large.size(), too_large);
    }
  });
  REQUIRE(all_equal(arrays[5], 4) && all_equal(too_large, 5));
}
