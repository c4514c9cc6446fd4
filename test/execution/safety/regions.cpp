// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <span>

using ferry::region;
using ferry::Region;

[[ferry::kernel]] void number(int i, Region<int, ferry::Linear> out) { *out = i; }
[[ferry::kernel]] void put(int i, Region<int, ferry::Scatter> out) { *out = i; }
[[ferry::kernel]] void sort_part(int /*i*/, Region<int, ferry::Chunks> part) {
  std::ranges::sort(*part, std::greater<>());
}

[[ferry::kernel]] void sum_down(int /*col*/, Region<int, ferry::Strided> column) {
  int sum = 0;
  for (int& value : *column)
    value = sum += value;
}

[[ferry::kernel]] void paint(int row, int col, Region<int, ferry::Tiles> tile) {
  for (std::size_t r = 0; r < tile->rows(); ++r)
    for (std::size_t c = 0; c < tile->cols(); ++c)
      (*tile)(r, c) = (10 * row) + col;
}

/// Row i of a packed lower triangle.
struct Triangle {
  template <class T> static std::span<T> part(std::span<T> all, std::size_t index) {
    return all.subspan(index * (index + 1) / 2, index + 1);
  }
  static void check(ferry::Range indices, std::size_t size) {
    if (std::cmp_greater(indices.end * (indices.end + 1) / 2, size))
      throw ferry::Error("too many rows");
  }
};

int main() {
  std::vector<int> y(100);
  ferry::offload<number>(100, region(y, ferry::Linear{}));
  REQUIRE(y == counting<int>(100));
  ferry::offload(ferry::Shape{4, 25}, [](int row, int, auto out) { *out += row; }, region(y, ferry::Linear{}));
  REQUIRE(y[99] == 102);

  ferry::offload<sort_part>(3, region(y, ferry::Chunks{40}));
  REQUIRE(y[0] == 40 && y[39] == 0 && y[80] == 102 && y[99] == 83);

  std::ranges::fill(y, 1);
  ferry::offload<sum_down>(7, region(y, ferry::Strided{7}));
  REQUIRE(y[6] == 1 && y[7] == 2 && y[99] == 15);

  ferry::offload<paint>(ferry::Shape{4, 3}, region(y, ferry::Tiles{3, 4, 10}));
  REQUIRE(y[0] == 0 && y[9] == 2 && y[34] == 11 && y[99] == 32);

  ferry::offload(13, [](int i, Region<int, Triangle> row) { std::ranges::fill(*row, i); }, region(y, Triangle{}));
  REQUIRE(y[2] == 1 && y[90] == 12 && y[91] == 30);

  {
    // The check reads the indices where they are newest.
    std::vector<short> order(100);
    const auto staged = ferry::preload_mut(order);
    ferry::offload(100, [&](int i) { order[i] = static_cast<short>(99 - i); });
    ferry::offload<put>(100, region(y, ferry::Scatter{staged}));
  }
  REQUIRE(y[0] == 99 && y[99] == 0);

  const std::vector<int> before = y;
  require_error({"Linear divides this array into 100 parts", "index 100"},
                [&] { ferry::offload<number>(101, region(y, ferry::Linear{})); });
  require_error({"negative index"}, [&] { ferry::offload<number>(ferry::Range{-1, 5}, region(y, ferry::Linear{})); });
  require_error({"into 3 parts"}, [&] { ferry::offload<sort_part>(4, region(y, ferry::Chunks{40})); });
  require_error({"into 0 parts"}, [&] { ferry::offload<sort_part>(1, region(y, ferry::Chunks{-1})); });
  require_error({"into 7 parts"}, [&] { ferry::offload<sum_down>(8, region(y, ferry::Strided{7})); });
  require_error({"along the columns"},
                [&] { ferry::offload<paint>(ferry::Shape{4, 4}, region(y, ferry::Tiles{3, 4, 10})); });
  require_error({"rows of 7"}, [&] { ferry::offload<paint>(ferry::Shape{1, 1}, region(y, ferry::Tiles{3, 4, 7})); });
  require_error({"index 2 to element 5"},
                [&] { ferry::offload<put>(3, region(y, ferry::Scatter{std::vector{5, 6, 5}})); });
  require_error({"index 1 outside"},
                [&] { ferry::offload<put>(2, region(y, ferry::Scatter{std::vector<long>{5, -1}})); });
  require_error({"into 2 parts"}, [&] { ferry::offload<put>(3, region(y, ferry::Scatter{std::vector{0, 1}})); });
  require_error({"out of bounds"}, [&] {
    ferry::offload(9, [](int, Region<int, ferry::Chunks> part) { *part->end() = 1; }, region(y, ferry::Chunks{10}));
  });
  require_error({"has a race"}, [&] {
    ferry::offload(99, [&](int i, Region<int, ferry::Linear> out) { *out = y[i + 1]; }, region(y, ferry::Linear{}));
  });
  REQUIRE(y == before);

  number(-5, Region(region(y, ferry::Linear{}), 3)); // On the host.
  REQUIRE(y[3] == -5);
}
