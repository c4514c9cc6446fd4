// RUN: %build %s -o %t && %run %t
// RUN: %build -O0 -g %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <span>
#include <tuple>

namespace {

constexpr int n = 300;

void captures() {
  const std::vector<int> x = counting<int>(n);
  std::vector<int> y(n);
  const int offset = at_run_time(7);
  ferry::offload(n, [&](int i) { y[i] = x[i] + offset; });
  REQUIRE(y[299] == 306);

  const std::span<int> view = y;
  const std::array<int, 3> weights = {offset, 2, 3};
  ferry::offload(n, [=](int i) { view[i] += weights[i % 3] + x[i]; });
  REQUIRE(y[0] == 14 && y[299] == 608);

  ferry::offload(n, [out = view, twice = 2 * offset, &same = x](int i) { out[i] = same[i] * twice; });
  REQUIRE(y[10] == 140);

  auto [low, high] = std::tuple(offset, 20);
  ferry::offload(n, [&](int i) { y[i] = std::clamp(x[i], low, high) + std::min(i, low) + std::max(x[i], high); });
  REQUIRE(y[0] == 27 && y[10] == 37 && y[299] == 326);

  int raw[n] = {};                               // NOLINT(modernize-avoid-c-arrays)
  ferry::offload(n, [&](int i) { raw[i] = i; }); // NOLINT(modernize-avoid-c-arrays)
  REQUIRE(std::ranges::equal(raw, x));
}

void generic_and_nested() {
  const std::vector<double> x = counting<double>(n);
  std::vector<double> y(n);
  const auto at = [&](auto i) { return x[i]; };
  const auto twice = [&](int i) { return 2 * at(i); };
  ferry::offload(y.size(), [&](auto i) {
    static_assert(std::is_same_v<decltype(i), std::size_t>);
    y[i] = twice(static_cast<int>(i)) + [&] { return at(i); }();
  });
  REQUIRE(y[100] == 300);

  ferry::offload(n, [](auto i, const auto& from, auto& to, auto scale) { to[i] = from[i] * scale; }, x, y, 0.5);
  REQUIRE(y[100] == 50);
  ferry::offload(n, [](int i, std::span<double> to, float by) { to[i] += by; }, y, 1);
  REQUIRE(y[100] == 51);
  ferry::offload(ferry::Shape{10, 30}, [&](auto row, auto col) { y[(row * 30) + col] = static_cast<double>(row); });
  REQUIRE(y[299] == 9);
}

struct Scale {
  double by;
  std::vector<double> values;
  void operator()(int i) { values[i] *= by; }
};

void function_objects() {
  Scale scale{.by = 3, .values = counting<double>(n)};
  ferry::offload(n, scale);
  REQUIRE(scale.values[5] == 15);
}

void choices_among_arrays() {
  const std::vector<int> ones(n, 1);
  const std::vector<int> twos(n, 2);
  std::vector<int> y(n);
  ferry::offload(n, [&](int i) {
    const std::vector<int>& source = i % 2 == 0 ? ones : twos;
    y[i] = 0;
    for (int k = 0; k < 3; ++k)
      y[i] += source[k] + static_cast<int>(source.size());
  });
  REQUIRE(y[0] == 903 && y[1] == 906);

  std::array<std::vector<int>, 3> layers = {ones, twos, counting<int>(n)};
  const std::array<std::span<const int>, 2> views = {ones, twos};
  ferry::offload(n, [&](int i) {
    y[i] = layers[i % 3][i] * views[i % 2][i];
    for (const std::vector<int>& layer : layers)
      y[i] += layer[i];
  });
  REQUIRE(y[0] == 4 && y[1] == 8 && y[5] == 18);
}

constexpr std::array<int, 2> outer_table = {7, 8};

/// A kernel gets each table's values, wherever it is defined.
struct Tables {
  Tables() {
    static constexpr std::array<int, 2> of_constructor = {3, 4};
    [&] {
      static const std::array<int, 2> of_lambda = {5, 6};
      static constexpr const int* pointer = outer_table.data();
      ferry::offload(2, [&](int i) { sums[i] = of_constructor[i] + of_lambda[i] + pointer[i]; });
    }();
  }
  std::array<int, 2> sums{};
};

void static_tables() {
  static constexpr std::array<int, 2> of_function = {100, 200};
  std::array<int, 2> sums = Tables().sums;
  ferry::offload(2, [&](int i) { sums[i] += of_function[i]; });
  REQUIRE(sums[0] == 115 && sums[1] == 218);
}

} // namespace

int main() {
  static_tables();
  captures();
  generic_and_nested();
  function_objects();
  choices_among_arrays();
}
