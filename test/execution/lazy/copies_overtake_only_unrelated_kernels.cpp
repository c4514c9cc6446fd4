// A copy in may start while earlier kernels run, but never into memory that one of them has yet to use.
// RUN: %build %s -o %t && %run %t
// RUN: %run FERRY_OVERLAP=off %t
#include "check.hpp"

namespace {

/// Keeps a GPU busy for milliseconds, so that the launches after it stay in the queue.
void dawdle(std::vector<float>& state, int rounds) {
  ferry::offload(state.size(), [&](std::size_t i) {
    for (int round = 0; round < rounds; ++round)
      state[i] = (state[i] / 2) + 1;
  });
}

void add(const std::vector<int>& terms, std::vector<int>& sums) {
  ferry::offload(sums.size(), [&](std::size_t i) { sums[i] += terms[i]; });
}

void check_with(std::size_t size) {
  const int rounds = or_if_emulated(2'000'000, 200'000);
  std::vector<float> state(1);
  std::vector<int> sums(size);
  const std::vector<int> ones(size, 1);
  std::vector<int> changing(size, 10);
  std::vector<int> overwritten(size);

  dawdle(state, rounds);
  add(ones, sums);
  add(changing, sums);
  std::ranges::fill(changing, 100);
  add(changing, sums);
  for (int term = 1000; term <= 3000; term += 1000)
    add(std::vector<int>(size, term), sums); // Each takes the place on the device that the last has left.

  dawdle(state, rounds);
  ferry::offload(size, [&](std::size_t i) { overwritten[i] = -1; });
  std::fill_n(overwritten.begin(), size / 2, 0);
  add(overwritten, sums);

  const std::span<const int> all = sums;
  REQUIRE(all_equal(all.first(size / 2), 6111) && all_equal(all.subspan(size / 2), 6110));
  REQUIRE(state[0] == 2);
}

} // namespace

int main() {
  for (int round = 0; round < 2; ++round) // In the first, loading each kernel waits for the device.
    for (const std::size_t size : {200'000, 4'000'000})
      check_with(size);
}
