// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
#include "check.hpp"

#include <array>

namespace {

struct Point {
  int x, y;
};

/// Runs a launch on an array of sevens, and requires that some of it went in just if a seven is left between ones.
void judge(std::size_t size, bool is_whole, const auto& launch, int line = __builtin_LINE()) {
  std::vector<int> y(size, 7);
  const Moved moved = moved_by([&] { launch(y); });
  report_unless((moved.in == 0) == is_whole, "the way in", __FILE__, line);
  const auto ones = std::ranges::count(y, 1);
  report_unless(ones + std::ranges::count(y, 7) == std::ssize(y) && ones != 0 &&
                    std::ranges::search_n(y, ones, 1).empty() != is_whole,
                "the values", __FILE__, line);
}

} // namespace

int main() {
  for (const int spare : {0, 1}) {
    const int rows = at_run_time(30);
    const int cols = at_run_time(20);
    const int n = rows * cols;
    judge(n + spare, true, [&](auto& y) { ferry::offload(n, [&](int i) { y[n - 1 - i] = 1; }); });
    judge(n, true, [&](auto& y) { ferry::offload(ferry::Range{spare, n}, [&](int i) { y[i] = 1; }); });
    judge(n, spare == 0, [&](auto& y) {
      ferry::offload(ferry::Shape{cols - spare, rows}, [&](int c, int r) { y[(r * cols) + c] = 1; });
    });
    judge(n, spare == 0, [&](auto& y) {
      ferry::offload(rows, [&](int r) {
        for (int c = 0; c < cols - spare; ++c)
          y[(r * cols) + c] = 1;
      });
    });
    judge(n, true, [&](auto& y) {
      ferry::offload(n + 50, [&](int i) {
        if (i < n - spare)
          y[i] = 1;
      });
    });
    judge(n, spare == 0, [&](auto& y) {
      ferry::offload(n / 2, [&](int i) {
        y[2L * i] = 1;
        y[(2 * i) + 1 - spare] = 1;
      });
    });
    judge(n + spare, true, [&](auto& y) {
      ferry::offload(
          n, [](int, ferry::Region<int, ferry::Linear> out) { *out = 1; }, ferry::region(y, ferry::Linear{}));
    });
  }

  judge(100, false, [](auto& y) {
    ferry::offload(ferry::Shape{10, 10}, [&](int r, int c) {
      if (c <= r)
        y[(r * 10) + c] = 1;
    });
  });
  judge(100, false, [](auto& y) {
    ferry::offload(100, [&](int i) {
      if (i % 3 != 0)
        y[i] = 1;
    });
  });
  judge(100, false, [](auto& y) {
    ferry::offload(10, [&](int r) {
      for (int c = 0; c < 10 && (r * c) % 7 != 6; ++c)
        y[(r * 10) + c] = 1;
    });
  });

  judge(100, false, [](auto& y) {
    const std::array<int, 2> ones = at_run_time(1) == 1 ? std::array{1, 1} : std::array{0, 0};
    ferry::offload(100, [&](std::size_t i) {
      if (const int one = ones[i % 2]; i % 2 >= 1)
        y[i] = one;
    });
  });
  judge(100, false, [](auto& y) {
    ferry::offload(100, [&](int i) {
      int rounds = 0;
      for (auto z = static_cast<float>(i); rounds < 50 && z < 1000; ++rounds)
        z *= 1.1F;
      if (rounds == 50 || i == 99)
        y[i] = 1;
    });
  });

  std::vector<Point> points(100, {.x = 7, .y = 7});
  REQUIRE(moved_by([&] { ferry::offload(100, [&](int i) { points[i].x = i; }); }).in != 0 && points[99].y == 7);
  REQUIRE(moved_by([&] { ferry::offload(100, [&](int i) { points[i] = {.x = i, .y = -i}; }); }).in == 0 &&
          points[99].y == -99);

  // Under another name the array is read.
  std::vector<int> y(100, 7);
  ferry::offload(100, [](int i, std::span<const int> from, std::span<int> to) { to[i] = from[i] + 1; }, y, y);
  REQUIRE(all_equal(y, 8));
}
