// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <cstdint>

template <class Index> [[ferry::kernel]] void line(Index i, long first, std::vector<int>& hits) { ++hits[i - first]; }

[[ferry::kernel]] void plane(long row, unsigned col, long cols, std::vector<int>& hits) { ++hits[(row * cols) + col]; }

[[ferry::kernel]] void volume(short z, int y, std::size_t x, std::size_t ny, std::size_t nx, std::vector<int>& hits) {
  ++hits[(((z * ny) + y) * nx) + x];
}

template <auto Kernel> void covers(std::size_t count, auto shape, auto... arguments) {
  std::vector<int> hits(count);
  ferry::offload<Kernel>(shape, arguments..., hits);
  REQUIRE(all_equal(hits, 1));
}

int main() {
  using ferry::Range;
  using ferry::Shape;
  for (const int n : {0, 1, 31, 256, 257, 100'003})
    covers<line<int>>(n, n, 0);
  covers<line<int>>(30, Range{-20, 10}, -20);
  covers<line<std::int8_t>>(256, Range{-128, 128}, -128);
  covers<line<std::uint8_t>>(256, 256, 0);
  covers<line<int>>(3, Range{INT32_MAX - 2, INT32_MAX + 1L}, INT32_MAX - 2);
  covers<line<unsigned>>(3, Range{UINT32_MAX - 2, UINT32_MAX + 1L}, UINT32_MAX - 2);
  covers<line<std::size_t>>(9, Shape{Range{1L << 40, (1L << 40) + 9}}, 1L << 40);

  covers<plane>(0, Shape{0, 5}, 5);
  covers<plane>(37UL * 53, Shape{37, 53}, 53);
  covers<plane>(300'001UL * 65, Shape{300'001, 65}, 65); // More rows than a grid has.
  covers<volume>(3UL * 70 * 33, Shape{3, Range{0, 70}, 33U}, 70, 33);
  covers<volume>(9000, Shape{9000, 1, 1}, 1, 1);

  covers<line<int>>(5000, Shape{5000}.block(1024), 0);
  covers<line<int>>(5000, Shape{5000}.block(7).grid(3), 0);
  covers<plane>(37UL * 53, Shape{37, 53}.block(16, 16).grid(2, 100), 53);
  covers<volume>(5UL * 6 * 7, Shape{5, 6, 7}.grid(1, 1, 1).block(2, 2, 2), 6, 7);

  const std::uint64_t last = (std::uint64_t{1} << or_if_emulated(32, 20)) + 5;
  std::uint64_t seen = 0;
  ferry::offload(last + 1, [&](std::uint64_t i) {
    if (i == last)
      seen = i;
  });
  REQUIRE(seen == last);
}
