// REDEFINE: %{and-spirv} = ,spirv
// RUN: %plain -c %S/../Inputs/unguarded.cpp -o %t.o && %build %t.o %s -o %t && %run %t
// RUN: not --crash %t read 2>&1 | FileCheck %s --check-prefix=READ
// RUN: not --crash %t write 2>&1 | FileCheck %s --check-prefix=WRITE
// RUN: not --crash %t null 2>&1 | not grep ferry
#include "check.hpp"

#include <array>
#include <csetjmp>
#include <csignal>
#include <memory>

float peek(const float* where);
void poke(float* where, float value);
template <class T> void scale(T* y, const T* z);
template <class T> void shift(T* y, const T* z);
template <class T> void replace(T* y, const T* z);
bool can_system_read(const float* where);
bool can_system_write(float* where);

struct Probe { // NOLINT(misc-use-internal-linkage): the library has it too.
  virtual ~Probe() = default;
  virtual float first(const float* values) { return values[0]; }
};
Probe* make_probe();

[[ferry::kernel]] void add(std::size_t i, std::span<const float> x, std::span<float> y) { y[i] += x[i]; }

namespace {

constexpr std::size_t n = 10'000;

/// Off the start of a page, so that both ends are edges.
struct alignas(4096) Array {
  float before;
  std::array<float, n> values;
  float after;
};

sigjmp_buf recovery;

/// The program's own handler comes after the `preload`, and still gets the program's own faults.
void handle_faults() {
  std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
}

void break_a_rule(std::string_view how, std::span<float> x, std::span<float> y) {
  // WRITE: ferry: {{.*}}.cpp:[[@LINE+1]]: the host wrote or freed 'x' while 'preload' held it on
  const auto gx = ferry::preload(x);
  // READ: ferry: {{.*}}.cpp:[[@LINE+1]]: the host read, wrote or freed 'y' while 'preload_mut' held it on
  const auto gy = ferry::preload_mut(y);
  if (how == "null")
    peek(nullptr);
  handle_faults();
  ferry::offload<add>(n, x, y);
  if (sigsetjmp(recovery, 1) == 0)
    peek(nullptr);
  if (how == "read")
    peek(&y[n / 2]);
  poke(&x[n / 2], 0);
}

void edges_are_watched(Array& from, Array& to) {
  const std::span<float> x = from.values;
  const std::span<float> y = to.values;
  const auto gx = ferry::preload(x);
  auto gy = ferry::preload_mut(y);
  ferry::offload<add>(n, x, y);
  poke(&to.before, 5), poke(&to.after, 6);
  REQUIRE(peek(x.data()) == 1 && peek(&x[n / 2]) == 1 && can_system_read(&x[n / 2]));
  REQUIRE(std::isnan(peek(y.data())) && std::isnan(peek(&y[n - 1])) && !can_system_read(&y[n / 2]));

  // Each stray write is an error, and is kept.
  poke(x.data(), 2);
  require_error({place(-9), "the host wrote or freed 'x'"}, [&] { ferry::offload<add>(n, x, y); });
  ferry::offload<add>(n, x, y);
  poke(&y[n - 1], 9);
  require_error({place(-11), "'y'", "'preload_mut'"}, [&] { gy.release(); });
  REQUIRE(peek(y.data()) == 3 && peek(&y[n / 2]) == 2 && peek(&y[n - 1]) == 9 && to.before == 5 && to.after == 6);
}

/// What is written has come from the poison.
template <class T> void poison_does_not_hide_writes() {
  std::vector<T> y(100);
  std::vector<T> z(100);
  for (const auto& change : {scale<T>, shift<T>, replace<T>})
    require_error({"'y'"}, [&] {
      const auto gz = ferry::preload_mut(z);
      const auto gy = ferry::preload_mut(y);
      ferry::offload(100, [&](int i) { y[i] = z[i] = 1; });
      change(y.data(), z.data());
    });
}

void shared_inline_functions_keep_their_guards() {
  std::vector<float> y(100);
  const auto gy = ferry::preload_mut(y);
  ferry::offload(100, [&](int i) { y[i] = 7; });
  Probe own;
  const std::unique_ptr<Probe> other(make_probe());
  REQUIRE((at_run_time(true) ? *other : own).first(y.data()) == 7);
}

struct Grid {
  std::array<double, 100> values{};
  int count = 0;
};
struct Run : Grid {
  float time = 5; // It lies in the padding of its base.
};
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): what derives from it is an aggregate.
template <class Derived> struct Stager {
  auto stage() { return ferry::preload_mut(*this); }
};
struct Clock : Stager<Clock> {
  float time = 5; // It has the address of its empty base.
};

void a_base_is_staged_without_its_padding() {
  Run run;
  Grid& grid = run;
  Clock clock;
  {
    const auto staged = ferry::preload_mut(grid);
    const auto nothing = clock.stage();
    ferry::offload(100, [&](int i) { grid.values[i] = i; });
    REQUIRE(peek(&run.time) == 5 && peek(&clock.time) == 5);
    poke(&run.time, 6);
    poke(&clock.time, 7);
    std::vector<Grid> copies(2);
    ferry::offload(2, [&](int i) { std::construct_at(&copies[i], grid); }); // This reads the padding too.
    ferry::offload(1, [&](int) { grid.count = static_cast<int>(copies[1].values[9] + run.time + clock.time); });
  }
  REQUIRE(run.time == 6 && clock.time == 7 && grid.count == 22);
}

void padding_need_not_be_staged() {
  struct Holder {
    Run run;
  };
  std::vector<Grid> grids(1);
  std::vector<Grid> none;
  Holder holder;
  Grid& base = holder.run;
  {
    const auto element = ferry::preload_mut(grids[0]);
    const auto part = ferry::preload_mut(base);
    const auto nothing = ferry::preload_mut(none);
    const auto count = [&](int i) { grids[i].count += i < std::ssize(none) ? none[i].count : 3; };
    REQUIRE(moved_by([&] { ferry::offload(1, count); }) == Moved{.in = 0, .out = 0});
    ferry::offload(1, [&](int) { ++holder.run.count, ++holder.run.time; }); // Only the first is staged.
    REQUIRE(peek(&holder.run.time) == 6);
  }
  REQUIRE(grids[0].count == 3 && holder.run.count == 1 && holder.run.time == 6);
}

void pages_get_their_protection_back(Array& array) {
  static constexpr Array constant{.before = 0, .values = {1}, .after = 0};
  {
    const auto staged = ferry::preload(constant.values);
    auto part = ferry::preload(std::span(array.values).first(n / 2));
    const auto whole = ferry::preload(array.values);
    part.release();
    REQUIRE(!can_system_write(&array.values[n / 4]));
  }
  poke(&array.values[n / 4], 1);
  handle_faults();
  if (sigsetjmp(recovery, 1) == 0) {
    poke(const_cast<float*>(&constant.values[n / 2]), 1);
    REQUIRE(false);
  }
}

} // namespace

int main(int argc, char** argv) {
  static Array x;
  static Array y;
  x.values.fill(1);
  if (argc > 1)
    return break_a_rule(argv[1], x.values, y.values), 0;
  edges_are_watched(x, y);
  poison_does_not_hide_writes<float>();
  poison_does_not_hide_writes<double>();
  shared_inline_functions_keep_their_guards();
  a_base_is_staged_without_its_padding();
  padding_need_not_be_staged();
  pages_get_their_protection_back(x);
}
