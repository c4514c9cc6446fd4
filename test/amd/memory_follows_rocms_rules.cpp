// RUN: %build %s -fplugin-arg-ferry-arch=gfx90a %{hsa} -rdynamic -o %t
// RUN: %{on-amd} %t 2>&1 | count 0
// RUN: %{on-amd} FERRY_LAUNCH=blocking %t 2>&1 | count 0
#include "Inputs/hsa_memory.hpp"
#include "check.hpp"

#include <sys/mman.h>

int waits_for_hip = 0;
extern "C" int hipDeviceSynchronize() { return ++waits_for_hip; } // NOLINT(readability-identifier-naming)

namespace {

int last_of(std::span<const int> x) {
  int last = 0;
  ferry::offload(1, [&](int) { last = x[x.size() - 1]; });
  return last;
}

/// Linux would refuse to pin these pages. They take more than Ferry's own pinned buffer.
void read_only_memory_goes_in() {
  constexpr std::size_t count = 10'000'000;
  void* pages = mmap(nullptr, count * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span<int> table(static_cast<int*>(pages), count);
  std::ranges::copy(counting<int>(count), table.begin());
  REQUIRE(mprotect(pages, table.size_bytes(), PROT_READ) == 0);
  REQUIRE(last_of(table) == count - 1 && ferry::Buffer<int>(table).to_vector() == counting<int>(count));
}

/// On a GPU of 64 GiB, libomptarget would keep each of these blocks for another of exactly its size.
void freed_memory_is_free() {
  int* nearly_all = allocate_on(agent(1), std::size_t{1023} << 24); // This leaves 64 MiB.
  for (std::size_t mebibytes = 30; mebibytes < 60; mebibytes += 9)
    REQUIRE(ferry::Buffer<char>(mebibytes << 20).size() == mebibytes << 20);
  require_error({"out of memory"}, [] { const ferry::Buffer<char> buffer(65 << 20); });
  succeed(hsa_amd_memory_pool_free(nearly_all));
}

void only_the_gpus_memory_is_lent() {
  const ferry::Device gpu = ferry::Device::current();
  int* own = allocate_on(agent(1), 100);
  auto lent = ferry::lend(gpu, own + 10, 90);
  REQUIRE(waits_for_hip == 1);
  ferry::offload(90, [](int i, std::span<int> x) { x[i] = i; }, lent);
  long sum = 0;
  ferry::offload(90, [](int i, std::span<const int> x, ferry::Sum<long> s) { s += x[i]; }, lent, sum);
  REQUIRE(sum == 45L * 89);
  lent.release();

  std::vector<int> pageable(100);
  for (int* unfit : {own + 1, pageable.data(), allocate_on(agent(0), 100)})
    require_error({"cannot be lent"}, [&] { static_cast<void>(ferry::lend(gpu, unfit, 100)); });
  require_error({"lies in a GPU's memory"}, [&] { last_of({own, 100}); });
}

} // namespace

int main() {
  freed_memory_is_free();
  read_only_memory_goes_in();
  only_the_gpus_memory_is_lent();
}
