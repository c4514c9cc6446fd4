// RUN: not %compile -fsyntax-only -Wno-unused-command-line-argument -fno-caret-diagnostics %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=note:
#include <ferry/ferry.hpp>

// CHECK: :[[@LINE+1]]:{{.*}} error: the host reads 'values' while 'preload_mut' keeps it on a device [ferry-borrow]
int first_of(const std::vector<int>& values) { return values[0]; }
auto stage(std::vector<int>& values) { return ferry::preload_mut(values); }

int story(std::vector<int>& y) {
  const auto staged = stage(y);
  return first_of(y);
  // CHECK-NEXT: :[[@LINE-1]]:10: note: 'first_of' is called here
  // CHECK-NEXT: :[[@LINE-6]]:47: note: 'values' is staged here
  // CHECK-NEXT: :[[@LINE-4]]:23: note: 'stage' is called here
  // CHECK-NEXT: note: end the handle's scope or call its 'release()' first, or do this in a kernel
}

auto dangling() {
  std::vector<int> local(9);
  return ferry::preload(local);
  // CHECK: :[[@LINE-1]]:3: error: 'local' is destroyed while its handle lives [ferry-borrow]
  // CHECK-NEXT: :[[@LINE-2]]:10: note: 'local' is staged here
  // CHECK-NEXT: :[[@LINE-4]]:20: note: 'local' is declared here
  // CHECK-NEXT: note: declare the handle after the data, or release it first
}
