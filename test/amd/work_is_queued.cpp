// A kernel that ends only when the host lets it shows that the calls after it do not wait.
// RUN: %build %s -fplugin-arg-ferry-arch=gfx90a %{hsa} -o %t && %{on-amd} timeout 60 %t
#include "Inputs/hsa_memory.hpp"
#include "check.hpp"

#include <atomic>

namespace {

constexpr int n = 100'000;

/// Writes to the GPU's memory past all that Ferry has queued.
void store(int* on_gpu, int value) {
  int* pinned = allocate_on(agent(0), 1);
  *pinned = value;
  succeed(hsa_amd_memory_async_copy(on_gpu, agent(1), pinned, agent(0), sizeof value, 0, nullptr, {}));
}

void add(std::span<const int> x, ferry::Buffer<int>& y) {
  ferry::offload(n, [](int i, std::span<const int> from, std::span<int> to) { to[i] += from[i]; }, x, y);
}

} // namespace

int main() {
  int* gate = allocate_on(agent(1), 1);
  store(gate, 0);
  auto lent = ferry::lend(ferry::Device::current(), gate, 1);
  ferry::offload(
      1,
      [](int, std::span<int> open) {
        while (std::atomic_ref(open[0]).fetch_add(0) == 0) {
        }
      },
      lent);

  ferry::Buffer<int> y(n);
  std::vector<int> x(n);
  for (int term = 1; term <= 100; term *= 10) {
    std::ranges::fill(x, term); // Each copy in has taken its own values by now.
    const ferry::Buffer<int> terms(x);
    add(terms, y);
  }
  const ferry::Buffer<int> copy(ferry::Device::current(), y);

  store(gate, 1);
  REQUIRE(all_equal(copy.to_vector(), 111));
}
