// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run FERRY_PROFILE=%t.json %t 2>&1 | FileCheck %s
// RUN: %python %S/../Inputs/timeline.py %t.json | FileCheck %s --check-prefix=TIMELINE
// RUN: not %run FERRY_PROFILE=%t.missing/t.json %t 2>&1 | FileCheck %s --check-prefix=MISSING

// CHECK: the timeline is in {{.*}}.json
// CHECK-DAG: kernel 10 {{.*}} add ({{.*}}profile_is_a_timeline.cpp:{{[0-9]+}})
// CHECK-DAG: to device 1 {{.*}} 400000 named["x"]
// CHECK-DAG: to device 1 {{.*}} 400000 y
// CHECK-DAG: to device 1 {{.*}} 8 total
// CHECK-DAG: to host 1 {{.*}} 400000 y
// CHECK-DAG: to host 1 {{.*}} 8 total
// CHECK-DAG: proof 1 {{.*}} add ({{.*}}profile_is_a_timeline.cpp:{{[0-9]+}})
// TIMELINE: kernel 11, proof 2, to device 3, to host 2, wait
// MISSING: FERRY_PROFILE={{.*}} cannot be written
#include "check.hpp"

#include <map>

[[ferry::kernel]] void add(std::size_t i, const std::vector<int>& x, std::vector<int>& y) { y[i] += x[i]; }

int main() try {
  std::map<std::string_view, std::vector<int>> named = {{"x", std::vector<int>(100'000, 1)}};
  std::vector<int> y(100'000);
  for (int step = 0; step < 10; ++step)
    ferry::offload<add>(y.size(), named["x"], y);
  long total = 0;
  ferry::offload(y.size(), [&](std::size_t i, ferry::Sum<long> sum) { sum += y[i]; }, total);
  REQUIRE(total == 1'000'000 && all_equal(y, 10));
} catch (const ferry::Error& error) {
  std::puts(error.what());
  return 1;
}
