// RUN: %build %{and-gfx1100} %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <complex>
#include <numeric>
#include <stdexcept>

namespace {

struct Xor {
  static std::uint8_t identity() { return 0; }
  static std::uint8_t combine(std::uint8_t a, std::uint8_t b) { return a ^ b; }
};

[[ferry::kernel]] void add_up(std::size_t i, const std::vector<float>& x, ferry::Sum<float> sum) { sum += x[i]; }

void all_kinds_at_once(auto shape, int n) {
  long sum = 5;
  int least = 1000;
  double most = -1;
  ferry::Indexed<int> lowest{.value = INT32_MAX};
  ferry::Indexed<float> highest{.value = -1};
  std::array<int, 7> histogram = {100};
  std::uint8_t parity = 0;
  std::complex<double> phase;
  const auto value = [](int i) { return ((i * 37) + 11) % 101; };
  const auto kernel = [&](int i, ferry::Sum<long> s, ferry::Min<int> low, ferry::Max<double>& high,
                          ferry::ArgMin<int> at_low, ferry::ArgMax<float> at_high, ferry::Sum<std::array<int, 7>> bins,
                          ferry::Reduction<std::uint8_t, Xor> bits, ferry::Sum<std::complex<double>> z) {
    s += value(i);
    low.update(value(i));
    high.update(value(i));
    at_low.update(value(i), i);
    at_high.update(value(i), i);
    bins[value(i) % 7] += 1;
    bits.update(value(i));
    z -= {1, 2};
  };
  auto wanted = std::tuple(sum, least, most, lowest, highest, histogram, parity, phase);
  auto& [a, b, c, d, e, f, g, h] = wanted;
  ferry::Max<double> serial_most = c;
  for (int i = 0; i < n; ++i)
    kernel(i, a, b, serial_most, d, e, f, g, h);

  ferry::offload(shape, kernel, sum, least, most, lowest, highest, histogram, parity, phase);
  REQUIRE(sum == a && least == b && most == c && histogram == f && parity == g && phase == h);
  REQUIRE(lowest.value == d.value && lowest.index == d.index && highest.value == e.value && highest.index == e.index);
  REQUIRE(n < 101 || (lowest.index == 27 && histogram[0] > 100));
}

void repeatable_and_staged() {
  std::vector<float> x(1'000'003);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = std::sin(static_cast<float>(i)) + 0.25F;
  const auto gx = ferry::preload(x);
  float first = 0;
  REQUIRE(moved_by([&] { ferry::offload<add_up>(x.size(), gx, first); }).out == sizeof first);
  REQUIRE(close_to(first, std::accumulate(x.begin(), x.end(), 0.0), 1e-3));
  for (int round = 0; round < 10; ++round) {
    float again = 0;
    ferry::offload<add_up>(x.size(), gx, again);
    REQUIRE(again == first);
  }

  long cells = 0;
  REQUIRE(moved_by([&] {
            const auto staged = ferry::preload_mut(cells);
            for (int round = 0; round < 10; ++round)
              ferry::offload(ferry::Shape{30, 700, 9}, [](auto, auto, auto, ferry::Sum<long> s) { s += 1; }, staged);
          }) == Moved{sizeof cells, sizeof cells});
  REQUIRE(cells == 10L * 30 * 700 * 9);

  // A fault must not leave the count of finished blocks behind for the next launch.
  require_error({"index 7680"}, [&] {
    ferry::offload(
        100'000, [&](int i, ferry::Sum<long> s) { s += 1 / static_cast<int>(i - 7680 + (0 * x[i])); }, cells);
  });
  cells = 0;
  ferry::offload(100'000, [](int, ferry::Sum<long> s) { s += 1; }, cells);
  REQUIRE(cells == 100'000);
  require_error({"overlaps"}, [&] { ferry::offload(10, [&](int, ferry::Sum<long> s) { s += cells; }, cells); });
}

struct Affine {
  unsigned scale = 1, shift = 0;
  bool operator==(const Affine&) const = default;
};

/// Composes two functions, which does not commute. With a `twist` it is not even associative, so that the result shows
/// the order of the operations.
struct Then {
  Affine operator()(Affine a, Affine b) const {
    if (b.scale == 0)
      throw std::domain_error("a constant function");
    return {.scale = a.scale * b.scale, .shift = (a.shift * (b.scale + twist)) + b.shift};
  }
  unsigned twist = 0;
};

using OnGpus = ferry::detail::Scan<Affine*, Affine*, Affine, Then, ferry::detail::Itself>;

std::vector<Affine> some_steps(std::size_t count) {
  std::vector<Affine> steps(count);
  for (unsigned k = 0; k < count; ++k)
    steps[k] = {.scale = (2 * k) + 1, .shift = k};
  return steps;
}

void scans() {
  constexpr unsigned tile = OnGpus::tile;
  for (const std::size_t n : {0U, 1U, 9U, 2048U, 2049U, tile, tile + 1, 200'000U}) {
    std::vector<long> x = counting<long>(n);
    std::vector<long> got(n);
    std::vector<long> wanted(n);
    ferry::inclusive_scan(x, got);
    std::inclusive_scan(x.begin(), x.end(), wanted.begin());
    REQUIRE(got == wanted);
    std::exclusive_scan(x.begin(), x.end(), wanted.begin(), 5L);
    ferry::exclusive_scan(x, x, 5);
    REQUIRE(x == wanted);
  }

  // This reaches into a third group of tiles.
  std::vector<Affine> steps = some_steps((((2 * ferry::detail::members) + 2) * tile) + 77);
  std::vector<Affine> wanted(steps.size());
  std::partial_sum(steps.begin(), steps.end(), wanted.begin(), Then{});
  {
    const auto staged = ferry::preload_mut(steps);
    ferry::inclusive_scan(staged, staged, Then{});
  }
  REQUIRE(steps == wanted);
  require_error({"cannot write 1"}, [&] { ferry::inclusive_scan(steps, std::span(wanted).first(1), Then{}); });
}

void scans_repeat_and_survive_faults() {
  std::vector<Affine> steps = some_steps(or_if_emulated(300, 12) * std::size_t{OnGpus::tile});
  std::vector<Affine> first(steps.size());
  std::vector<Affine> again(steps.size());
  ferry::inclusive_scan(steps, first, Then{.twist = 2});
  // The later tiles wait for the sum of the one that faults.
  for (const std::size_t at : {std::size_t{1}, (std::size_t{5} * OnGpus::tile) - 2}) {
    const Affine step = std::exchange(steps[at], {.scale = 0});
    require_error({"a constant function"}, [&] { ferry::inclusive_scan(steps, again, Then{}); });
    steps[at] = step;
    ferry::inclusive_scan(steps, again, Then{.twist = 2});
    REQUIRE(again == first);
  }
}

} // namespace

int main() {
  for (const int n : {0, 1, 33, 300, 1'000'001})
    all_kinds_at_once(ferry::Shape{n}, n);
  all_kinds_at_once(ferry::Shape{5000}.block(77).grid(3), 5000);
  repeatable_and_staged();
  scans();
  scans_repeat_and_survive_faults();
}
