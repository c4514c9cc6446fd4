// Code that takes the compiler's ways for large things: tall chains of calls, results in memory, and a shared guard.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <array>
#include <memory>
#include <utility>

namespace {

template <int Height> int tower(const std::vector<int>& x, int i) {
  if constexpr (Height == 0)
    return x[i + 1];
  else
    return tower<Height - 1>(x, i) + x[i];
}

struct Climber {
  virtual ~Climber() = default;
  [[nodiscard]] virtual int climb(const std::vector<int>& x, int i) const { return tower<40>(x, i); }
};

void tall_calls_keep_their_checks() {
  const std::vector<int> x = counting<int>(10);
  std::vector<int> y(10);
  const auto climber = std::make_unique<Climber>();
  const auto climb = [&](int i) { y[i] = tower<70>(x, i) + climber->climb(x, i); };
  ferry::offload(9, climb);
  REQUIRE(y[8] == (110 * 8) + 18);
  require_error({"subscript 10"}, [&] { ferry::offload(10, climb), ferry::wait(); });
}

struct Table {
  char tag;
  std::array<int, 300> cells;
};

Table multiples(int of) {
  Table made{.tag = 'm', .cells = {}};
  for (int k = 0; k < 300; ++k)
    made.cells[k] = k * of;
  return made;
}

Table reversed(const Table& given) {
  Table made{.tag = 'r', .cells = {}};
  for (int k = 0; k < 300; ++k)
    made.cells[k] = given.cells[299 - k];
  return made;
}

Table unchanged(const Table& given) { return given; }

void large_results_are_copies() {
  std::vector<int> y(8);
  Table (*const change)(const Table&) = at_run_time(true) ? reversed : unchanged;
  ferry::offload(8, [&](int i) {
    const std::vector<int> unwound(1, i); // With a destructor pending, the calls below become invokes.
    Table table = multiples(unwound[0]);
    table = reversed(table);
    y[i] = table.cells[i] + change(table).cells[i + 1] + table.tag;
  });
  for (int i = 0; i < 8; ++i)
    REQUIRE(y[i] == ((299 - i) * i) + ((i + 1) * i) + 'r');
}

template <int Step> [[gnu::always_inline]] inline void visit(std::vector<int>& y) {
  if (at_run_time(Step % 3 == 0))
    y[Step % 64] += y[(Step + 1) % 64];
}

/// This has over a thousand blocks, and its reads and writes follow a launch.
template <int... Steps> std::vector<int> long_function(bool offloads, std::integer_sequence<int, Steps...> /*steps*/) {
  std::vector<int> y(64, 1);
  const auto add = [&](int i) { y[i] += i; };
  for (int round = 0; round < 2; ++round) {
    if (offloads)
      ferry::offload(64, add);
    for (int i = 0; !offloads && i < 64; ++i)
      add(i);
    (visit<Steps>(y), ...);
  }
  return y;
}

} // namespace

int main() {
  tall_calls_keep_their_checks();
  large_results_are_copies();
  const auto steps = std::make_integer_sequence<int, 600>();
  REQUIRE(long_function(at_run_time(true), steps) == long_function(at_run_time(false), steps));
}
