// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <sys/mman.h>

#include <span>

[[ferry::kernel]] void add(int i, std::span<const int> x, std::span<int> y) { y[i] += x[i]; }

[[ferry::kernel]] void shift(short i, const int& by, std::span<int> y) { y[i] += by; }

int main() {
  const std::vector<int> x(100, 1);
  std::vector<int> y(100, 2);

  require_error({"negative count, -1", place(0)}, [&] { ferry::offload<add>(-1, x, y); });
  require_error({"reversed range, from 5 to 3"}, [&] { ferry::offload<add>(ferry::Range{5, 3}, x, y); });
  require_error({"may have wrapped"}, [&] { ferry::offload<add>(x.size() - 101, x, y); });
  require_error({"may have wrapped"}, [&] { ferry::offload<add>(ferry::Range{x.size() - 101, 5}, x, y); });
  require_error({"index 39999 does not fit", "'short'"}, [&] { ferry::offload<shift>(40'000, 1, y); });
  require_error({"index -1 does not fit"}, [&] { ferry::offload(ferry::Range{-1, 5}, [&](unsigned i) { ++y[i]; }); });
  require_error({"a block takes"}, [&] { ferry::offload<add>(ferry::Shape{100}.block(2048), x, y); });
  require_error({"a block takes"}, [&] { ferry::offload<add>(ferry::Shape{100}.block(0), x, y); });
  require_error({"a grid takes"}, [&] { ferry::offload<add>(ferry::Shape{100}.grid(-4), x, y); });
  require_error({"no device cpu:9"}, [] { ferry::Device::cpu(9); });
  require_error({"no device cpu:-1"}, [] { ferry::Device::cpu(-1); });

  const std::span<int> all = y;
  require_error({"has a race", "'all.subspan(1)' that another reads as 'all.first(50)'"},
                [&] { ferry::offload<add>(50, all.first(50), all.subspan(1)); });
  require_error({"'y[3]' overlaps 'y'"}, [&] { ferry::offload<shift>(100, y[3], y); });

  const std::size_t huge = std::size_t{1} << 42;
  void* nothing = mmap(nullptr, huge, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(nothing != MAP_FAILED);
  const std::span<const int> too_large(static_cast<const int*>(nothing), huge / sizeof(int));
  require_error({"out of memory", "'too_large'"},
                [&] { ferry::offload(100, [&](std::size_t i) { y[i] = too_large[i * (too_large.size() / 100)]; }); });
  require_error({"out of memory"}, [&] { const auto staged = ferry::preload(too_large); });

  REQUIRE(all_equal(y, 2) && ferry::stats().launches == 0 && ferry::stats().bytes_to_device == 0);
  ferry::offload<add>(100, x, y);
  REQUIRE(all_equal(y, 3));
}
