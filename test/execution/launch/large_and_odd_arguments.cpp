// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <span>
#include <utility>

struct Big {
  std::array<int, 16'384> values;
};

struct alignas(64) Aligned {
  double value;
};

[[ferry::kernel]] void by_value(int i, Big big, std::span<int> out) { out[i] = big.values[i] + big.values[16'383]; }

[[ferry::kernel]] void own_copy(int i, std::array<int, 8> scratch, std::span<int> out) {
  scratch[i % 8] += i;
  out[i] = scratch[i % 8] + scratch[(i + 1) % 8];
}

[[ferry::kernel]] void aligned(int i, char tag, Aligned first, int after, std::span<Aligned> out) {
  out[i].value = tag + first.value + after + static_cast<double>(reinterpret_cast<std::uintptr_t>(&out[i]) % 64);
}

template <class... Numbers> [[ferry::kernel]] void many(int i, std::span<int> out, Numbers... numbers) {
  out[i] = (i + ... + static_cast<int>(numbers));
}

template <std::size_t K>
using Mixed = std::conditional_t<K % 3 == 0, char, std::conditional_t<K % 3 == 1, double, short>>;

// The table lies in read-only memory, so a copy back would crash.
constexpr std::array<int, 4096> table = [] {
  std::array<int, 4096> squares{};
  for (int k = 0; k < 4096; ++k)
    squares[k] = k * k;
  return squares;
}();

[[ferry::kernel]] void look_up(int i, const std::array<int, 4096>& squares, std::span<int> out) { out[i] = squares[i]; }

int main() {
  std::vector<int> out(4096);
  static Big big;
  std::ranges::copy(counting<int>(16'384), big.values.begin());
  REQUIRE(moved_by([&] { ferry::offload<by_value>(out.size(), big, out); }).in == 0);
  REQUIRE(out[0] == 16'383 && out[4095] == 16'383 + 4095);

  ferry::offload<own_copy>(100, std::array{1, 1, 1, 1, 1, 1, 1, 1}, out);
  REQUIRE(out[0] == 2 && out[99] == 101);

  std::vector<Aligned> cells(10);
  ferry::offload<aligned>(10, 1, Aligned{0.5}, 20, cells);
  REQUIRE(cells[0].value == 21.5 && cells[9].value == 21.5);

  [&]<std::size_t... K>(std::index_sequence<K...>) {
    ferry::offload<many<Mixed<K>...>>(10, out, K...);
  }(std::make_index_sequence<40>{});
  REQUIRE(out[0] == 780 && out[9] == 789);

  ferry::offload<look_up>(4096, table, out);
  REQUIRE(std::ranges::equal(out, table));
}
