// Times host code while nothing is on a device. With -DSERIAL it needs no Ferry. See docs/performance.md.
#include "work.hpp"

#ifndef SERIAL
#include <ferry/ferry.hpp>
#endif

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

void measure(const char* when, std::string_view wanted) {
  for (const auto& [name, run] : workloads()) {
    if (!std::string_view(name).starts_with(wanted))
      continue;
    std::clock_t least = 0;
    long result = 0;
    for (int round = 0; round < 25; ++round) {
      const std::clock_t start = std::clock();
      result = run();
      const std::clock_t spent = std::clock() - start;
      least = round == 0 ? spent : std::min(least, spent);
    }
    std::printf("%s, %s: %.2f ms (%ld)\n", when, name, 1000.0 * static_cast<double>(least) / CLOCKS_PER_SEC, result);
  }
}

} // namespace

int main(int argc, char** argv) {
  const std::string_view wanted = argc > 1 ? argv[1] : "";
  measure("before", wanted);
#ifdef SERIAL // glibc's allocator takes locks once a process has had a second thread, and every device has threads.
  std::thread([] {}).join();
#else // A kernel with a raw pointer has Ferry record every block of the heap, from the program's start.
  auto* const cells = new double[1000];
  ferry::offload(1000, [=](int i) { cells[i] = i; });
  std::printf("launched: %g\n", cells[999]);
  delete[] cells;
#endif
  measure("after", wanted);
}
