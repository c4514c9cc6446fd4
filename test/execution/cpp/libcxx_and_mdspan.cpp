// REQUIRES: libc++
// RUN: %build -std=c++23 -stdlib=libc++ %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <mdspan>
#include <variant>

int main() {
  std::vector<int> storage(6UL * 7);
  const std::mdspan grid(storage.data(), 6, 7);
  const std::vector<std::variant<int, float>> offsets = {1, 2.0F};
  ferry::offload(ferry::Shape{6, 7}, [&](int row, int col) {
    grid[row, col] = (10 * row) + std::visit([](auto v) { return static_cast<int>(v); }, offsets[col % 2]);
  });
  REQUIRE(storage[0] == 1 && storage[40] == 52);

  ferry::offload(6, [&](int row) {
    std::array<int, 4> whole = {7, row, -3, 2};
    std::array<double, 3> real = {2.5, row / 2.0, 1};
    std::ranges::sort(whole);
    std::ranges::sort(real);
    storage[row] = static_cast<int>(std::ranges::find(whole, row) - whole.begin()) + static_cast<int>(20 * real[1]);
  });
  REQUIRE(storage[0] == 21 && storage[5] == 52);

  const std::vector<int> at(4, 42);
  require_error({"subscript 42 is out of bounds"}, [&] { ferry::offload(4, [&](int i) { storage[i] = at[at[i]]; }); });
  require_error({"out_of_range"}, [&] { ferry::offload(4, [&](int i) { storage[i] = at.at(at[i]); }); });
}
