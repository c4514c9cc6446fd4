// RUN: %compile %s -fplugin-arg-ferry-arch=cpu -Qunused-arguments -S -emit-llvm -fno-discard-value-names -o - | FileCheck %s
// RUN: %compile %s -fplugin-arg-ferry-arch=cpu -fplugin-arg-ferry-lazy=off -Qunused-arguments -S -emit-llvm -o - | not grep lazily
#include <ferry/ferry.hpp>

// The checks stand before the vector loop, which has one block and no call.
// CHECK-LABEL: define {{.*}} @between_launches(
// CHECK: ferry_v1_launch_lazily
// CHECK: {{^}}vector.body:
// CHECK-NOT: {{call|^[a-z0-9.]+:}}
// CHECK: store <{{[0-9]+}} x float>
// CHECK-NOT: {{call|^[a-z0-9.]+:}}
// CHECK: br i1 {{.*}} label %vector.body
extern "C" void between_launches(std::vector<float>& y, std::span<float> other, int steps) {
  for (int step = 0; step < steps; ++step) {
    ferry::offload(y.size(), [&](std::size_t i) { y[i] += 1; });
    for (float& value : other)
      value *= 3;
  }
}

// A function with no launch only tests its gate.
// CHECK-LABEL: define {{.*}} @with_no_launch(
// CHECK-NOT: ferry_v1
// CHECK: call void @with_no_launch.lazy
// CHECK-NEXT: call void @ferry_v1_sync
// CHECK-NOT: ferry_v1
// CHECK: {{^}}}
extern "C" void with_no_launch(std::span<float> values, std::span<const int> where) {
  for (const int at : where)
    values[at] += 1;
}
