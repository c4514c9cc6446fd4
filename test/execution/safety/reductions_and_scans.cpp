// RUN: %build %{and-gfx1100} %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <complex>
#include <numeric>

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

void scans() {
  for (const std::size_t n : {0, 1, 9, 2048, 2049, 4'200'000}) {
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

  const auto then = [](Affine a, Affine b) {
    return Affine{.scale = a.scale * b.scale, .shift = (a.shift * b.scale) + b.shift};
  };
  std::vector<Affine> steps(5000);
  for (unsigned k = 0; k < steps.size(); ++k)
    steps[k] = {.scale = (2 * k) + 1, .shift = k};
  std::vector<Affine> wanted(steps.size());
  std::partial_sum(steps.begin(), steps.end(), wanted.begin(), then);
  {
    const auto staged = ferry::preload_mut(steps);
    ferry::inclusive_scan(staged, staged, then); // It does not commute.
  }
  REQUIRE(steps == wanted);

  // The kernels that GPUs scan with, on whatever device this is.
  const ferry::Device device = ferry::Device::current();
  ferry::detail::Scan<Affine, Affine, Affine, decltype(then)> work(device, steps, steps, {},
                                                                   ferry::detail::Form::inclusive, then);
  for (const std::size_t tiles : {1, 2}) {
    work.tiles = tiles;
    work.shares = 4 - tiles;
    std::vector<Affine> totals(work.shares - 1);
    std::partial_sum(steps.begin(), steps.end(), wanted.begin(), then);
    work.by_teams(device, totals);
    REQUIRE(steps == wanted);
  }
  require_error({"cannot write 1"}, [&] { ferry::inclusive_scan(steps, std::span(wanted).first(1), then); });
}

} // namespace

int main() {
  for (const int n : {0, 1, 33, 300, 1'000'001})
    all_kinds_at_once(ferry::Shape{n}, n);
  all_kinds_at_once(ferry::Shape{5000}.block(77).grid(3), 5000);
  repeatable_and_staged();
  scans();
}
