// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_80,gfx90a -fplugin-arg-ferry-keep=%t.d
// RUN: FileCheck %s < %t.d/barriers_notice_faults.sm_80.ptx
// RUN: FileCheck %s --check-prefix=AMD < %t.d/barriers_notice_faults.gfx90a.ll
#include <ferry/ferry.hpp>

#include <span>

// Only the general variant has a check left, and so a member that may be missing.
// CHECK-LABEL: .entry ferry_kernel_0_general
// CHECK-NOT: bar.sync
// CHECK: bar.red.popc
// CHECK-NOT: bar.sync
// CHECK-LABEL: .entry ferry_kernel_0_tuned
// CHECK-NOT: bar.red
// CHECK: bar.sync
// CHECK-NOT: bar.red

// AMD-LABEL: define {{.*}} @ferry_kernel_0_general
// AMD: store atomic i32 0, ptr addrspace(3) @ferry.has_exited
// AMD-DAG: store atomic i32 1, ptr addrspace(3) @ferry.has_exited
// AMD-DAG: load atomic i32, ptr addrspace(3) @ferry.has_exited
// AMD-LABEL: define {{.*}} @ferry_kernel_0_tuned
// AMD-NOT: has_exited
void reverse_tiles(std::span<const double> x, std::span<double> y) {
  ferry::offload(x.size() / 64,
                 [=](ferry::Team<64> team) { y[team.index()] = team.share(x[team.index()])[63 - team.rank()]; });
}
