// RUN: %build %s -o %t && %run %t
// RUN: %if !stand-in %{ %build -O0 %{this-device} %s -o %t && %run %t %}
#include "check.hpp"

#include <array>
#include <atomic>
#include <numeric>
#include <span>

namespace {

struct Body {
  double position;
  std::array<double, 3> velocity;
  unsigned short low : 4, high : 4;
};

int& cell(std::span<int> grid, int pitch, int row, int col) { return grid[(row * pitch) + col]; }

void affine_forms() {
  const int n = at_run_time(50);
  const int offset = at_run_time(7);
  std::vector<int> y(1000);
  ferry::offload(n, [&](int i) { y[offset + i] += 1; });
  ferry::offload(n, [&](long i) { y[(3 * i) + 1] += y[3 * i] + y[(3 * i) + 2]; });
  ferry::offload(n, [&](int i) { y[n - 1 - i] += 1; });
  ferry::offload(n, [&](int i) { y[i + n] = y[i]; });
  ferry::offload(n / 2, [&](int i) { std::swap(y[i], y[n - 1 - i]); });

  ferry::offload(n, [&](int i) {
    for (int q = 0; q < 9; ++q)
      y[(q * n) + i] = q;
  });
  REQUIRE(y[449] == 8);
  ferry::offload(ferry::Shape{4, 5, 6}, [&](int z, int row, int x) { cell(y, offset, (z * 5) + row, x) = z; });
  REQUIRE(y[(19 * 7) + 5] == 3);
  ferry::offload(20, [&](std::size_t row) {
    const std::span<int> mine = std::span(y).subspan(row * n, n);
    std::ranges::fill(mine, 1);
    std::partial_sum(mine.begin(), mine.end(), mine.begin());
    std::ranges::reverse(mine);
    for (int& value : mine)
      value *= 2;
  });
  REQUIRE(y[0] == 100 && y[999] == 2);
  ferry::offload(143, [&](int part) {
    for (int k = part * offset; k < std::min((part + 1) * offset, 1000); ++k)
      y[k] = k;
  });
  ferry::offload(ferry::Shape{30, 30}, [&](int row, int col) {
    if (col < row)
      std::swap(y[(row * 30) + col], y[(col * 30) + row]);
  });
  REQUIRE(y[1] == 30 && y[30] == 1 && y[999] == 999);
  ferry::offload(ferry::Shape{10, 2}, [&](int row, int col) { y[(row * 2) + col] = col; });
  ferry::offload(900, [&](int i) { cell(y, 32, i / 30, i % 30) = -1; });
  REQUIRE(y[32] == -1 && y[31] == 31);
}

void fields_and_guards() {
  std::vector<Body> bodies(100, {.position = 1, .velocity = {}, .low = 0, .high = 0});
  ferry::offload(bodies.size(), [&](std::size_t i) {
    for (const Body& other : bodies)
      for (double& component : bodies[i].velocity)
        component += other.position;
    bodies[i].high = 3;
  });
  REQUIRE(bodies[99].velocity[2] == 100 && bodies[99].high == 3);

  int first = 0;
  int last = 0;
  std::vector<int> u(101, 1);
  std::vector<int> v(101);
  const int n = at_run_time(101);
  ferry::offload(n, [&](int i) {
    if (i == 0)
      first = 1;
    if (i == n - 1)
      last = 2;
    if (i % 2 == 1)
      u[i] = u[i - 1] + u[i + 1];
  });
  REQUIRE(first == 1 && last == 2 && u[99] == 2);

  for (const int step : {0, 1})
    ferry::offload(n - 1, [&](int i) {
      const std::vector<int>& from = step == 0 ? u : v;
      std::vector<int>& to = step == 0 ? v : u;
      to[i] = from[i] + from[i + 1];
    });
  REQUIRE(u[0] == 6);
}

void values_that_collide() {
  std::vector<int> y(70'000);
  const auto strided = [&](int count, int stride) { ferry::offload(count, [&](long i) { ++y[i * stride]; }); };
  require_error({place(-1), "has a race", "an element of 'y' that another"}, [&] { strided(10, 0); });
  strided(1, 0);

  const auto shifted = [&](int count, int by) { ferry::offload(count, [&](int i) { y[i + by] = y[i]; }); };
  require_error({"another reads"}, [&] { shifted(100, 99); });
  const auto narrowed = [&](int count) {
    ferry::offload(count, [&](int i) { y[static_cast<unsigned char>(i)] = i + 2; });
  };
  require_error({"has a race"}, [&] { narrowed(257); });
  const auto wrapped = [&](unsigned count, unsigned stride) {
    ferry::offload(count, [&](unsigned i) { y[(i * stride) >> 16] = i; });
  };
  require_error({"has a race"}, [&] { wrapped(3, 1U << 31); });

  const auto next = [](int i, std::span<const int> from, std::span<int> to) { to[i] = from[i + 1]; };
  require_error({"has a race", "reads as 'y'"}, [&] { ferry::offload(100, next, y, y); });
  REQUIRE(y[0] == 1 && std::ranges::count(y, 0) == 69'999);

  shifted(100, 100);
  REQUIRE(y[100] == 1);
  narrowed(256);
  REQUIRE(y[0] == 2 && y[100] == 102 && y[255] == 257);
}

void atomics_and_unchecked() {
  const int n = 100'000;
  std::vector<long> bins(10);
  std::vector<float> weights(10);
  double total = 0;
  int largest = 0;
  ferry::offload(n, [&](int i) {
    std::atomic_ref(bins[i % 10]).fetch_add(1, std::memory_order_relaxed);
    std::atomic_ref(weights[i % 10]) += 0.5F;
    std::atomic_ref(total).fetch_sub(2);
    const std::atomic_ref best(largest);
    for (int seen = best.load(); seen < i % 1000 && !best.compare_exchange_weak(seen, i % 1000);) {
    }
  });
  REQUIRE(all_equal(bins, n / 10) && all_equal(weights, 5000) && total == -2 * n && largest == 999);

  std::vector<int> to = {2, 0, 1};
  std::vector<int> y(3);
  const auto scatter = [&] { ferry::offload(3, [&](int i) { ferry::unchecked(y[to[i]]) += i; }); };
  scatter();
  REQUIRE(y == std::vector{1, 2, 0});
  to[1] = 3;
  require_error({"subscript 3 is out of bounds for 'y'"}, scatter);
}

} // namespace

int main() {
  affine_forms();
  fields_and_guards();
  values_that_collide();
  atomics_and_unchecked();
}
