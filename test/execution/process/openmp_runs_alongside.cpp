// RUN: %build %s -fopenmp -o %t && %run %t
#include "check.hpp"

#include <omp.h>

int main() {
  constexpr int threads = 4;
  const std::vector<int> x = counting<int>(1000);
  std::vector<std::vector<int>> results(threads, std::vector<int>(x.size()));
  int total = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : total)
  for (int thread = 0; thread < threads; ++thread) {
    std::vector<int>& y = results[thread];
    ferry::offload(y.size(), [&](int i) { y[i] = x[i] + thread; });
    total += y.back();
  }
  REQUIRE(total == (threads * 999) + 6);

  // With no offloading target of its own, the program's `omp target` stays on the host.
  bool on_the_host = false;
#pragma omp target map(from : on_the_host)
  on_the_host = omp_is_initial_device() != 0;
  REQUIRE(on_the_host);
}
