// Each loop runs serially and as a launch, from the same start, and must give the same result.
// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>

namespace {

constexpr int n = 3001;

/// Runs the loop that `make` builds around a state, both ways.
template <class State> void agree(const State& start, const auto& launch, int line = __builtin_LINE()) {
  State serial = start;
  State parallel = start;
  launch(serial, [](int count, const auto& body) {
    for (int i = 0; i < count; ++i)
      body(i);
  });
  launch(parallel, [](int count, const auto& body) { ferry::offload(count, body); });
  report_unless(serial == parallel, "the serial loop's result", __FILE__, line);
}

struct Totals {
  double sum = 5;
  float product = 3;
  long count = 1, balance = 0;
  unsigned char wraps = 0;
  unsigned any = 0, all = ~0U, parity = 0;
  bool found = false, holds = true, touched = false;
  int error = 0;
  bool operator==(const Totals&) const = default;
};

struct Extremes {
  double least = 1e9, most = -1, by_function = 1e9;
  short small = 100;
  int first = -1, last = -1, top = 0, unbeaten = -7, never = -1;
  double zero = 1;
  bool operator==(const Extremes& other) const { return std::memcmp(this, &other, offsetof(Extremes, never) + 4) == 0; }
};

struct Node {
  float x = 0, y = 0;
  int visits = 0, mass = 2;
  bool operator==(const Node&) const = default;
};

long global_total = 0; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void totals(const std::vector<int>& x) {
  agree(Totals(), [&](Totals& t, auto loop) {
    loop(n, [&](int i) {
      t.sum += 0.5 * x[i];
      t.sum -= 1;
      t.product *= i % 500 == 0 ? 2.0F : 1.0F;
      for (int k = 0; k < x[i] % 3; ++k)
        ++t.count;
      t.balance = x[i] % 2 == 0 ? t.balance + i : t.balance - 1;
      t.wraps += x[i];
      t.any |= 1U << (x[i] % 9);
      t.all &= ~(1U << (x[i] % 5));
      t.parity ^= x[i] * i;
      t.found = t.found || x[i] == 100;
      t.holds = t.holds && x[i] < 100;
      t.touched |= x[i] > 1000;
      if (x[i] == 7)
        t.error = 2;
    });
  });
}

void extremes(const std::vector<int>& x) {
  agree(Extremes(), [&](Extremes& e, auto loop) {
    loop(n, [&](int i) {
      if (x[i] < e.least)
        e.least = x[i], e.first = i;
      if (x[i] >= e.most) {
        e.last = i;
        e.most = x[i];
      }
      e.by_function = std::fmin(e.by_function, x[i] + 3);
      e.small = std::min(e.small, static_cast<short>(x[i] - 50));
      e.top = e.top > x[i] ? e.top : x[i];
      if (x[i] % 2 == 0 && x[i] < e.unbeaten)
        e.unbeaten = x[i], e.never = i;
    });
  });

  agree(Extremes(), [&](Extremes& e, auto loop) {
    loop(n - 1, [&](int i) {
      if (x[i] < e.least && x[i + 1] % 7 == 3)
        e.least = x[i], e.first = i;
    });
  });

  // Of two zeros, the serial loop keeps the first.
  const std::vector<double> zeros = {3, 2, -0.0, 0.0, 0.0};
  double least = 1;
  ferry::offload(n, [&](int i) { least = std::min(least, zeros[std::min(i, 4)]); });
  REQUIRE(least == 0 && std::signbit(least));
}

void shared_elements(const std::vector<int>& x) {
  const int modulus = at_run_time(7);
  const int group = at_run_time(100);
  agree(std::vector<int>(200), [&](std::vector<int>& bins, auto loop) {
    loop(n, [&](int i) { bins[x[i]]++; });
    loop(n, [&](int i) { bins[i % modulus] += 2; });
    loop(n, [&](int i) { bins[i / group] -= x[i]; });
    loop(n, [&](int i) { bins[x[i] + 1] = std::max(bins[x[i] + 1], i); });
    loop(n, [&](int i) { bins[199] += x[i]; });
    loop(n, [&](int i) { bins[100 + (x[i] / 2)] = modulus; });
  });
  agree(std::vector<Node>(102), [&](std::vector<Node>& nodes, auto loop) {
    loop(n, [&](int i) {
      Node& from = nodes[x[i]];
      from.x += static_cast<float>(from.mass);
      from.x += 1;
      nodes[x[i] + 1].x -= 2;
      // NOLINTNEXTLINE(readability-use-std-min-max): this spelling is under test.
      if (const auto depth = static_cast<float>(-i); depth < from.y)
        from.y = depth;
      ++from.visits;
    });
  });
}

/// In two dimensions, behind a setting, through a pointer, and beside a reduction of Ferry's own.
void other_settings(const std::vector<int>& x) {
  const int mode = at_run_time(2);
  std::vector<long> rows(50);
  long trace = 0;
  long* const through = &global_total;
  int where = -1;
  int best = 0;
  ferry::offload(ferry::Shape{50, 60}, [&](int r, int c) {
    if (c > 9)
      rows[r] += c;
    if (mode == 2 && r == c)
      trace += r;
    *through += 1;
    if (x[(r * 60) + c] > best)
      best = x[(r * 60) + c], where = (r * 60) + c;
  });
  REQUIRE(all_equal(rows, 1725) && trace == 1225 && global_total == 3000 &&
          where == std::ranges::max_element(x) - x.begin());
  ferry::offload(n, [&](int, ferry::Sum<long> sum) { sum += 2, global_total -= 1; }, trace);
  REQUIRE(trace == 1225 + (2 * n) && global_total == -1);

  // A sum has the same bits every time.
  std::array<double, 2> sums{};
  for (double& sum : sums)
    ferry::offload(n, [&](int i) { sum += 1.0 / (i + 1); });
  REQUIRE(sums[0] == sums[1] && std::abs(sums[0] - 8.584) < 0.001);
}

void slots() {
  std::vector<int> list(2L * n, -1);
  std::atomic<int> count = 3;
  ferry::offload(n, [&](int i) {
    if (i % 3 == 0) {
      const int slot = count++;
      list[2L * slot] = i;
      list[(2 * slot) + 1] = -i;
    }
  });
  REQUIRE(count == 1004 && list[5] == -1 && list[2008] == -1 && std::reduce(&list[6], &list[2008]) == 0);
}

/// What would depend on the order of the indices is an error.
void errors() {
  double least = 0;
  long trace = 0;
  std::vector<long> rows(50);
  std::vector<int> list(n);
  const std::vector<double> with_nan = {1, NAN, 2};
  require_error({"a NaN reached"},
                [&] { ferry::offload(3, [&](int i) { least = least < with_nan[i] ? least : with_nan[i]; }); });
  const long* const alias = &trace;
  require_error({"race", "'trace'", "alias"},
                [&] { ferry::offload(at_run_time(1), [&](int i) { trace += i, rows[i] = alias[i]; }); });
  const int pitch = at_run_time(3);
  require_error({"race"},
                [&] { ferry::offload(ferry::Shape{4, 4}, [&](int r, int c) { rows[(r * pitch) + c] += 1; }); });
  std::atomic<unsigned char> short_count = 0;
  require_error({"fell or wrapped"}, [&] { ferry::offload(n, [&](int i) { list[short_count++] = i; }); });
}

} // namespace

int main() {
  std::vector<int> x(n);
  for (int i = 0; i < n; ++i)
    x[i] = ((i * 37) + 11) % 101;
  totals(x);
  extremes(x);
  shared_elements(x);
  other_settings(x);
  slots();
  errors();
}
