// A kernel gets one form for each schedule that its loops allow, and none under `schedule=off`.
//
// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80 -fplugin-arg-ferry-dump=schedule 2>&1 | FileCheck %s
// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=cpu -fplugin-arg-ferry-dump=schedule 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CPU
// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80 -fplugin-arg-ferry-dump=schedule \
// RUN:   -fplugin-arg-ferry-schedule=off 2>&1 | grep '^; variant' | FileCheck %s --check-prefix=OFF --implicit-check-not=symbol
#include <ferry/ferry.hpp>

// CHECK: symbol=ferry_kernel_0_tiled {{.*}}mapping=grid_tiles
// CHECK-NEXT: symbol=ferry_kernel_0_spread {{.*}}mapping=grid_groups
// CHECK-NEXT: symbol=ferry_kernel_0_tuned
// CPU: symbol=ferry_kernel_0_abreast
// OFF: symbol=ferry_kernel_0_tuned
// OFF: symbol=ferry_kernel_0_general
void multiply(int m, int n, int depth, const float* a, const float* b, float* c) {
  ferry::offload(ferry::Shape{m, n}, [&](int i, int j) {
    for (int k = 0; k < depth; ++k)
      c[(i * n) + j] += a[(i * depth) + k] * b[(k * n) + j];
  });
}
