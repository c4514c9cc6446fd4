// An algorithm takes what a launch takes, leaves its data on the device, and fuses with its neighbours.
// RUN: %build %s -o %t && %run FERRY_TRACE=1 %t 2>&1 | FileCheck %s
#include "algorithms.hpp"

#include <ranges>

namespace {

using ferry::par;
constexpr int n = 3000;

/// As programs write one: with too few operations for the standard's concepts, and a reference to its own member.
class Counter {
public:
  explicit Counter(int at) : at_(at) {}
  const int& operator*() const { return at_; }
  Counter& operator++() { return *this += 1; }
  Counter& operator+=(int steps) { return at_ += steps, *this; }
  int operator-(const Counter& other) const { return at_ - other.at_; }

private:
  int at_;
};

int square(int x) { return x * x; }
int negate(int x) { return -x; }

void iterators_and_functions() {
  std::vector<int> x(n);
  std::for_each(par, Counter(5), Counter(n), [&](int i) { x[i] = i; });
  REQUIRE(x[4] == 0 && x[5] == 5 && x.back() == n - 1);
  const auto doubled = x | std::views::drop(5) | std::views::transform([](int value) { return 2 * value; });
  REQUIRE(std::reduce(par, doubled.begin(), doubled.end()) == (n * (n - 1)) - 20);
  for (const bool squares : {true, false}) {
    const auto function = squares ? square : negate;
    std::transform(par.on(ferry::Device::cpu()), Counter(0), Counter(n), x.data(), function);
    REQUIRE(x[7] == function(7));
  }
}

void buffers_and_staged_data() {
  std::vector<int> x = random_ints(n, 1000);
  std::vector<int> wanted = x;
  std::ranges::sort(wanted);
  ferry::Buffer<int> buffer(n);
  const Moved moved = moved_by([&] {
    const auto staged = ferry::preload_mut(x);
    std::copy(par, x.begin(), x.end(), buffer.begin());
    std::sort(par, buffer.begin(), buffer.end());
    std::copy(par, buffer.begin(), buffer.end(), x.begin());
  });
  REQUIRE(x == wanted && moved == Moved{n * sizeof(int), n * sizeof(int)});
  require_error({"Buffer"}, [&] { x[0] = *buffer.begin(); });
}

void neighbours() {
  const std::vector<int> x = counting<int>(n);
  std::vector<int> y(n);
  std::vector<int> z(n);
  const Moved moved = moved_by([&] {
    for (int step = 0; step < 10; ++step) {
      std::transform(par, x.begin(), x.end(), y.begin(), [](int value) { return 2 * value; });
      std::transform(par, y.begin(), y.end(), x.begin(), z.begin(), std::plus<>());
      ferry::offload(n, [&](int i) { z[i] += 1; });
    }
  });
  // CHECK: run as one kernel: transform + transform_pairs + lambda in
  REQUIRE(z.back() == (3 * (n - 1)) + 1 && moved.in == sizeof(int) * n && moved.out == 2 * sizeof(int) * n);
}

struct Hit {
  bool operator==(const Hit&) const = default;
  int row, col, k;
};

[[ferry::kernel]] void emit(int row, int col, ferry::Append<Hit> hits, ferry::Append<double> rare) {
  for (int k = 0; k < (row + col) % 4; ++k)
    hits.push_back({row, col, k});
  if (col == row)
    rare.push_back(row);
}

void appends() {
  constexpr int rows = 40;
  constexpr int cols = 70;
  std::vector<Hit> wanted = {{-1, -1, -1}};
  std::vector<Hit> hits = wanted;
  std::vector<double> wanted_rare;
  for (int k = 0; k < rows * cols; ++k)
    emit(k / cols, k % cols, wanted, wanted_rare);

  std::vector<double> rare;
  const auto launch = [&] { ferry::offload<emit>(ferry::Shape{rows, cols}, hits, rare); };
  hits.reserve(wanted.size());
  rare.reserve(rows - 1);
  require_error({place(-3), "appends 40 values", "room for 39"}, launch);
  REQUIRE(hits.size() == 1 && rare.empty());
  rare.reserve(rows);
  launch();
  REQUIRE(hits == wanted && rare == wanted_rare);
  ferry::offload<emit>(ferry::Shape{0, cols}, hits, rare);
  REQUIRE(hits == wanted);
}

} // namespace

int main() {
  iterators_and_functions();
  buffers_and_staged_data();
  neighbours();
  appends();
  std::fputs("all passed\n", stderr); // CHECK: all passed
}
