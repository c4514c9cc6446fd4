// Ferry remembers that indices on a device are distinct, which must last only until they change.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <span>

namespace {

[[ferry::kernel]] void mark(int i, ferry::Region<int, ferry::Scatter> cell) { *cell = i; }

void scatter(std::span<const int> at, std::span<int> cells) {
  ferry::offload<mark>(at.size(), ferry::region(cells, ferry::Scatter{at}));
}

} // namespace

int main() {
  std::vector<int> at = counting<int>(100'000);
  std::vector<int> cells(at.size());
  const auto staged_cells = ferry::preload_mut(cells);
  const auto collides = [&](std::span<const int> indices) {
    require_error({"index 99999", "earlier index"}, [&] { scatter(indices, cells); });
  };

  ferry::Buffer<int> on_device(at);
  REQUIRE(moved_by([&] { scatter(on_device, cells); }).out == at.size() * sizeof(int));
  REQUIRE(moved_by([&] { scatter(on_device, cells); }).out == 0);
  require_error({"outside"}, [&] { scatter(on_device, std::span(cells).first(9)); });
  ferry::offload(1, [&](int) { on_device[99'999] = 0; });
  collides(on_device);
  on_device.copy_from(at);
  scatter(on_device, cells);
  on_device.copy_from(std::array{0}, 99'999);
  collides(on_device);

  {
    const auto staged = ferry::preload(at);
    scatter(at, cells);
  }
  at.back() = 0;
  {
    const auto staged = ferry::preload(at);
    collides(at);
  }

  // Plain launches leave the indices on the device too.
  for (const bool by_kernel : {false, true}) {
    at.back() = 99'999;
    int passed = 0;
    require_error({"earlier index"}, [&] {
      for (; passed < 5; ++passed) {
        if (passed == 3 && by_kernel)
          ferry::offload(1, [&](int) { at[99'999] = 0; });
        else if (passed == 3)
          at.back() = 0;
        scatter(at, cells);
      }
    });
    REQUIRE(passed == 3);
  }

  // The launch that brings them there may also spoil them.
  at.back() = 99'999;
  int passed = 0;
  const auto spoil = [](int i, ferry::Region<int, ferry::Scatter> cell, std::span<int> own) { *cell = own[i] = 0; };
  require_error({"earlier index"}, [&] {
    for (; passed < 5; ++passed)
      ferry::offload(2, spoil, ferry::region(cells, ferry::Scatter{at}), at);
  });
  REQUIRE(passed == 1);
}
