// RUN: %build %s -o %t && %run FERRY_TRACE=1 %t 2>&1 | grep -E '^case|one kernel' | FileCheck %s
// RUN: %build %s -o %t.off -fplugin-arg-ferry-fuse=off && %run FERRY_TRACE=1 %t.off 2> %t.log
// RUN: not grep 'one kernel' %t.log
// RUN: %compile -O0 -g %s -o %t.o -fplugin-arg-ferry-arch=gfx90a
#include "check.hpp"

#include <atomic>
#include <span>

namespace {

using In = std::span<const int>;
using Out = std::span<int>;
constexpr int n = 400'003;

[[ferry::kernel]] void twice(int i, In from, Out to) { to[i] = 2 * from[i]; }
[[ferry::kernel]] void add(int i, int shift, In from, Out to) { to[i] += from[i + shift]; }
[[ferry::kernel]] void gather(int i, In at, In from, Out to) { to[i] = from[at[i]]; }

void pair(int count, int shift, In x, Out y, Out z) {
  ferry::offload<twice>(n, x, y);
  ferry::offload<add>(count, shift, y, z);
}

void three(In x, Out y, Out z) {
  ferry::offload<twice>(n, x, y);
  ferry::offload(n, [=](int i) { z[i] = y[i] + x[i]; });
  ferry::offload<add>(n, 0, z, y);
}

void two_inputs(In x, Out y, In other, Out z) {
  ferry::offload<twice>(n, x, y);
  ferry::offload(n, [=](int i) { z[i] = other[i + 1]; });
}

/// Calls `launch(x, y, z)` with x = 0, 1, 2... and the others zero, all staged, and compares y and z at some places.
void try_case(const char* name, const auto& launch, const auto& y_at, const auto& z_at) {
  std::fprintf(stderr, "case %s\n", name);
  std::vector<int> x = counting<int>(n + 1);
  std::vector<int> y(n + 1);
  std::vector<int> z(n + 1);
  {
    const auto staged_x = ferry::preload_mut(x);
    const auto staged_y = ferry::preload_mut(y);
    const auto staged_z = ferry::preload_mut(z);
    launch(Out(x), Out(y), Out(z));
  }
  for (int i = 0; i < n - 1; ++i)
    REQUIRE(y[i] == y_at(i) && z[i] == z_at(i));
}

auto line(int slope, int offset = 0) {
  return [=](int i) { return (slope * i) + offset; };
}

} // namespace

int main() {
  // CHECK: case independent indices
  // CHECK-NEXT: run as one kernel: twice + lambda in three + add
  try_case("independent indices", three, line(5), line(3));

  // Each repetition is a kernel of its own.
  // CHECK-NEXT: case repeated
  // CHECK-NEXT: twice + lambda in three + add
  // CHECK-NEXT: twice + lambda in three + add
  const auto repeated = [](In x, Out y, Out z) {
    const std::uint64_t before = ferry::stats().launches;
    for (int k = 0; k < 2; ++k)
      three(x, y, z);
    REQUIRE(ferry::stats().launches == before + 6);
  };
  try_case("repeated", repeated, line(5), line(3));

  // CHECK-NEXT: case a neighbour, known at compile time or not
  // CHECK-NEXT: case another shape
  // CHECK-NEXT: case no second launch
  try_case(
      "a neighbour, known at compile time or not", [](In x, Out y, Out z) { pair(n, 1, x, y, z); }, line(2),
      line(2, 2));
  try_case("another shape", [](In x, Out y, Out z) { pair(n - 1, 0, x, y, z); }, line(2), line(2));
  try_case("no second launch", [](In x, Out y, Out z) { pair(0, 0, x, y, z); }, line(2), line(0));

  // CHECK-NEXT: case the second throws
  const auto throws = [](In x, Out y, Out z) { require_error({"would fail"}, [&] { pair(n, 5, x, y, z); }); };
  try_case("the second throws", throws, line(2), line(0));

  // CHECK-NEXT: case no shift
  // CHECK-NEXT: twice + add
  try_case("no shift", [](In x, Out y, Out z) { pair(n, 0, x, y, z); }, line(2), line(2));

  // CHECK-NEXT: case two names that only read
  // CHECK-NEXT: twice + lambda in two_inputs
  // CHECK-NEXT: case two names for what is written
  try_case("two names that only read", [](In x, Out y, Out z) { two_inputs(x, y, x, z); }, line(2), line(1, 1));
  try_case("two names for what is written", [](In x, Out y, Out z) { two_inputs(x, y, y, z); }, line(2), line(2, 2));

  // CHECK-NEXT: case one name for two arrays
  const auto renamed = [](In x, Out y, Out z) {
    Out to = y;
    ferry::offload<twice>(n, x, to);
    ferry::offload<twice>((to = z, n), x, to);
  };
  try_case("one name for two arrays", renamed, line(2), line(2));

  // CHECK-NEXT: case unchecked and atomic
  const auto hidden = [](In x, Out y, Out z) {
    ferry::offload(n, [=](int i) { std::atomic_ref(y[i]).fetch_add(x[i]); });
    ferry::offload(n, [=](int i) { z[i] = std::atomic_ref(y[i + 1]).load(); });
    ferry::offload(n, [=](int i) { y[i] *= 2; });
    ferry::offload(n, [=](int i) { z[i] += ferry::unchecked(y[i + 1]); });
  };
  try_case("unchecked and atomic", hidden, line(2), line(3, 3));

  // A fault in a later part must leave the results of the earlier ones whole.
  // CHECK-NEXT: case a later fault
  // CHECK-NEXT: case a first part that can fault
  // CHECK-NEXT: gather + twice
  // CHECK-NOT: one kernel
  const auto faults = [](Out x, Out y, Out /*z*/) {
    std::vector<int> scrap(n);
    require_error({"gather"}, [&] {
      ferry::offload<twice>(n, x, y);
      ferry::offload<gather>(n, y, x, scrap);
    });
  };
  try_case("a later fault", faults, line(2), line(0));
  const auto gathers = [](In x, Out y, Out z) {
    ferry::offload<gather>(n, x, x, y);
    ferry::offload<twice>(n, y, z);
  };
  try_case("a first part that can fault", gathers, line(1), line(2));
}
