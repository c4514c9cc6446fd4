// NVIDIA's instruction flushes subnormals, so amounts below 2^-100 go around it.
// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_90 -fplugin-arg-ferry-keep=%t.d
// RUN: FileCheck %s < %t.d/atomics_keep_subnormals.sm_90.ptx
#include <ferry/ferry.hpp>

#include <atomic>

// CHECK-LABEL: .entry ferry_kernel_0_tuned
// CHECK-DAG: setp.{{.*}}.f32 {{.*}} 0f0D800000
// CHECK-DAG: {{atom|red}}.{{.*}}add.f32
// CHECK-DAG: atom.{{.*}}cas.b32
void add_up(const std::vector<float>& x, float& sum) {
  ferry::offload(x.size(), [&](std::size_t i) { std::atomic_ref(sum) += x[i]; });
}
