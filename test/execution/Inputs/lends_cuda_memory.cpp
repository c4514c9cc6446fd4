#include "check.hpp"

// From the CUDA runtime, whose headers need not be installed to lint this file.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cudaMalloc(int** memory, std::size_t bytes);
extern "C" int cudaMemset(void* memory, int value, std::size_t bytes);
extern "C" int cudaMemcpy(void* to, const void* from, std::size_t bytes, int direction);
extern "C" int cudaFree(void* memory);
// NOLINTEND(readability-identifier-naming)

[[ferry::kernel]] void count_up(int i, std::span<int> y) { y[i] += i; }

int main() {
  constexpr int n = 1 << 24;
  constexpr int to_host = 2;
  int* theirs = nullptr;
  REQUIRE(cudaMalloc(&theirs, n * sizeof(int)) == 0 && cudaMemset(theirs, 0xff, n * sizeof(int)) == 0);
  require_error({"lies in a GPU's memory", "ferry::lend"}, [&] { ferry::offload<count_up>(n, std::span(theirs, n)); });
  REQUIRE(moved_by([&] { ferry::offload<count_up>(n, ferry::lend(theirs, n)); }) == Moved(0, 0));

  std::vector<int> result(n);
  REQUIRE(cudaMemcpy(result.data(), theirs, n * sizeof(int), to_host) == 0 && cudaFree(theirs) == 0);
  REQUIRE(result[0] == -1 && result[n - 1] == n - 2);
  require_error({"CUDA did not allocate"}, [&] { const auto lent = ferry::lend(result.data(), n); });
}
