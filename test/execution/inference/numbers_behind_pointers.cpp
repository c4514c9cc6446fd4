// In a StreamScope, an understudy reads such a number on the device. It takes no launch that it would do worse.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

int main() {
  constexpr std::size_t width = 64;
  const ferry::StreamScope scope(nullptr);
  ferry::Buffer<int> position(std::vector{-1});
  ferry::Buffer<float> factor(1);
  ferry::Buffer<float> history(std::vector<float>(3 * width));
  const auto append = [rows = history.data()](const int* at, const float* scale) {
    ferry::offload(width, [=](int j) { rows[(*at * width) + j] = *scale * static_cast<float>(j); });
    ferry::wait();
  };
  const auto advance = [at = position.data(), scale = factor.data()] {
    ferry::offload(1, [=](int) { *scale = static_cast<float>(++*at + 1); });
  };

  for (int step = 0; step < 3; ++step) {
    advance();
    append(position.data(), factor.data());
  }
  REQUIRE(history.to_vector()[5] == 5 && history.to_vector()[(2 * width) + 5] == 15);
  advance();
  require_error({"out of bounds"}, [&] { append(position.data(), factor.data()); });

  // No guess of a row may fail here, and a subscript that could be negative still means this array.
  ferry::Buffer<int> heads(width * width);
  ferry::offload(8, [all = heads.data(), at = position.data()](int head) {
    for (int k = 0; k < 4; ++k)
      all[(*at * 32) + (head * 4) + k] = head;
  });
  ferry::offload(8, [all = heads.data(), at = position.data()](int j) { all[(*at % 2 * 8) + j] = j; });
  ferry::offload(
      8,
      [](int head, std::span<int> all, std::span<const int> at) {
        for (int k = 0; k < 4; ++k)
          all[(at[0] * 64) + (head * 4) + k] = head;
      },
      heads, position);
  const std::vector<int> cached = heads.to_vector();
  REQUIRE(cached[96 + 31] == 7 && cached[8 + 7] == 7 && cached[192 + 31] == 7);

  // These are proved only with the number's value. The first has no understudy, and the second's refuses the launch.
  ferry::Buffer<int> cells(std::vector<int>(4 * width, 1));
  ferry::offload(1, [all = cells.data(), at = position.data()](ferry::Team<width> team) {
    all[(*at * width) + team.index()] = 2;
  });
  ferry::offload(width, [all = cells.data(), count = position.data()](int j) {
    if (j < *count)
      all[j] += all[j + 3];
  });
  const std::vector<int> got = cells.to_vector();
  REQUIRE(got[2] == 2 && got[3] == 1 && got[3 * width] == 2);

  // The value also keeps the copy of a host's array small.
  std::vector<int> values(100 * width);
  const auto fill = [&](const int* row) {
    return moved_by([&] { ferry::offload(width, [&](int j) { values[(*row * width) + j] = *row; }); });
  };
  const int second = 1;
  REQUIRE(fill(&second) == Moved{0, width * sizeof(int)} && fill(position.data()) == Moved{0, width * sizeof(int)});
  REQUIRE(values[width] == 1 && values[3 * width] == 3);
}
