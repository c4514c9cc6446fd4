// From each allocation, copy and launch on, in turn, everything fails. A lazy copy has no one to tell, so there the
// failure passes, and the copy is tried again.
// RUN: %build %s -fplugin-arg-ferry-lazy=off -o %t && %run %t 1000
// RUN: %build %s -o %t && %run %t 0
#include "check.hpp"
#include "faulty_device.hpp"

#include <malloc.h>

[[ferry::kernel]] void add(std::size_t i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }

namespace {

constexpr std::size_t n = 1000;

/// Each step adds 1 to all of `y`, and counts itself if it returns.
void work(const std::vector<int>& x, std::vector<int>& y, int& steps) {
  for (int k = 0; k < 2; ++k, ++steps)
    ferry::offload<add>(n, x, y);
  {
    const auto gx = ferry::preload(x);
    auto gy = ferry::preload_mut(y);
    ferry::offload<add>(n, gx, gy);
    gy.release();
    ++steps;
  }
  {
    static const std::vector<int> large(std::size_t{1} << 22, 1); // Copied in the background.
    const auto staged = ferry::preload(large);
    ferry::offload<add>(n, std::span(large).last(n), y);
    ++steps;
  }
  ferry::Buffer<int> ones(n);
  ferry::offload<add>(n, ferry::Buffer<int>(x), ones);
  REQUIRE(ones.to_vector() == x);
  ferry::offload_args([](ferry::Stream, std::span<const int>, std::span<int>) {}, x, y);
  ferry::offload<add>(n, ones, y);
  ++steps;
  long sum = 0;
  ferry::offload(n, [&](int i, ferry::Sum<long> s) { s += y[i]; }, sum);
  REQUIRE(sum == steps * long{n});
}

/// An allocation that cannot succeed empties the cache.
std::size_t device_bytes() {
  faulty::first_failure = faulty::last_failure = -1;
  require_error({"out of memory"}, [] { const ferry::Buffer<char> huge(std::size_t{1} << 50); });
  return faulty::bytes_allocated();
}

} // namespace

int main(int /*argc*/, char** argv) {
  const std::vector<int> x(n, 1);
  std::vector<int> y(n);
  const long further_failures = std::stol(argv[1]);
  int steps = 0;
  work(x, y, steps);
  const std::size_t idle = device_bytes();

  // A leak shows in every round. NVIDIA's driver takes 3 KiB once for each copying thread, in whichever round that
  // first gets a piece.
  for (int round = 0;; ++round) {
    const std::size_t heap = mallinfo2().uordblks;
    long errors = 0;
    for (long number = 0;; ++number) {
      std::ranges::fill(y, steps = 0);
      faulty::operations = 0;
      faulty::first_failure = number;
      faulty::last_failure = number + further_failures;
      try {
        work(x, y, steps);
        REQUIRE(further_failures == 0 || faulty::operations <= number);
      } catch (const ferry::Error&) {
        ++errors;
      }
      const bool has_failed = faulty::operations > number;
      REQUIRE(device_bytes() == idle && all_equal(x, 1));
      REQUIRE(all_equal(y, steps) ||
              (further_failures == 0 && all_equal(y, steps + 1))); // A handle may hand back as it unwinds.
      if (!has_failed)
        break;
    }
    REQUIRE(errors > 0 || further_failures == 0);
    if (round > 0 && mallinfo2().uordblks <= heap + 4096)
      break;
    REQUIRE(round < 4);
  }
}
