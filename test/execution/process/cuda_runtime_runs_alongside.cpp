// REQUIRES: cuda-runtime, nvidia-gpu
// RUN: %{nvcc} -c %S/../Inputs/cuda_side.cu -o %t.o
// RUN: %build %s %t.o %{cudart} -o %t
// RUN: %run %t cuda-first
// RUN: %run %t
#include "check.hpp"

/// Adds one to each value, in a CUDA kernel. Returns whether every call succeeded.
bool increment_with_cuda(int* values, int count);

int main(int count, char** /*arguments*/) {
  std::vector<int> y(1000);
  const bool cuda_first = count > 1;
  if (cuda_first)
    REQUIRE(increment_with_cuda(y.data(), y.size()));
  for (int round = 0; round < 3; ++round) {
    ferry::offload(y.size(), [&](int i) { y[i] *= 2; });
    REQUIRE(increment_with_cuda(y.data(), y.size()));
  }
  REQUIRE(all_equal(y, cuda_first ? 15 : 7));
}
