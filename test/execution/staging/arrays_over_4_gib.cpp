// With pages of the usual size, a million page faults take most of the time.
// RUN: %build %s -o %t && %run GLIBC_TUNABLES=glibc.malloc.hugetlb=1 %t
#include "check.hpp"

#include <sys/mman.h>

#include <array>

int main() {
  // The host's pages are never touched, bar the last, so this takes 4 GiB on the device alone.
  constexpr std::size_t size = (std::size_t{4} << 30) + 4096;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  madvise(pages, size, MADV_HUGEPAGE);
  const std::span<char> huge(static_cast<char*>(pages), size);
  huge.back() = 7;

  std::array<int, 2> ends{};
  const std::span<const char> x = huge;
  const std::span<int> out = ends;
  REQUIRE(moved_by([&] { ferry::offload(2, [=](std::size_t i) { out[i] = x[i * (size - 1)] + 1; }); }).in == size);
  REQUIRE(ends[0] == 1 && ends[1] == 8);
}
