// The program has no OpenMP of its own, so no setting of OpenMP's matters, and neither does a library's copy of it.
// RUN: %build %s -o %t
// RUN: %run OMP_NUM_THREADS= OMP_STACKSIZE=x OMP_PLACES=nowhere OMP_PROC_BIND=true KMP_AFFINITY=bad LIBOMPTARGET_INFO= %t 2>&1 | count 0
// RUN: %run %t before
// RUN: %run %t after
#include "check.hpp"

#include <dlfcn.h>
#include <sched.h>

namespace {

/// As a Python package does that brings its own.
void start_another_openmp() {
  void* library = dlmopen(LM_ID_NEWLM, "libomp.so.5", RTLD_NOW);
  REQUIRE(library != nullptr && reinterpret_cast<int (*)()>(dlsym(library, "omp_get_max_threads"))() > 0);
}

int cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 0;
}

} // namespace

int main(int count, char** arguments) {
  const std::string_view when = count > 1 ? arguments[1] : "";
  if (when == "before")
    start_another_openmp();
  const int cores_before = cores();
  std::vector<int> y(1000);
  for (const ferry::Device& device : {ferry::Device::current(), ferry::Device::cpu()})
    ferry::offload(device, y.size(), [&](int i) { ++y[i]; });
  REQUIRE(all_equal(y, 2) && cores() == cores_before);
  if (when == "after")
    start_another_openmp();
}
