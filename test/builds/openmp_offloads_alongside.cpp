// Debian's runtime package has no libomptarget.so to link with.
// RUN: rm -rf %t.d && mkdir %t.d && ln -s %{libomptarget} %t.d/libomptarget.so
// RUN: %build %s -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -L%t.d -o %t && %t
#include <ferry/ferry.hpp>

#include <omp.h>

int main() {
  std::vector<int> y(10);
  int offloaded = 0;
  for (int round = 0; round < 2; ++round) {
    ferry::offload(y.size(), [&](int i) { y[i] += i; });
#pragma omp target map(tofrom : offloaded)
    offloaded += omp_is_initial_device() == 0 ? 1 : 0;
  }
  return y[9] == 18 && offloaded == 2 ? 0 : 1;
}
