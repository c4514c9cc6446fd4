// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_80,sm_90 -fplugin-arg-ferry-keep=%t.on
// RUN: FileCheck %s < %t.on/tuning.sm_90.ptx
// RUN: FileCheck %s --check-prefix=IN-PLACE < %t.on/tuning.sm_90.ptx
// RUN: not grep griddepcontrol %t.on/tuning.sm_80.ptx
// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_90 -fplugin-arg-ferry-keep=%t.off \
// RUN:   -fplugin-arg-ferry-coarsen=off -fplugin-arg-ferry-batch-checks=off -fplugin-arg-ferry-fuse=off \
// RUN:   -fplugin-arg-ferry-thin-barriers=off
// RUN: FileCheck %s --check-prefix=OFF --implicit-check-not=ferry_fusion < %t.off/tuning.sm_90.ptx
// RUN: %python %S/../support/opcodes.py ferry_kernel_1_tuned < %t.on/tuning.sm_90.ptx | FileCheck %s --check-prefix=ATOMIC
#include <ferry/ferry.hpp>

#include <atomic>
#include <span>

using In = std::span<const double>;
using Out = std::span<double>;

// The wait for the kernel before comes first. Then two indices load all that they need before any stores.
// CHECK-LABEL: .entry ferry_kernel_0_tuned
// CHECK-NOT: ld.global
// CHECK: griddepcontrol.wait
// CHECK-NOT: ld.global
// CHECK: bra
// CHECK-COUNT-2: ld.global.nc.b64
// CHECK-COUNT-2: ld.global.b64
// CHECK-COUNT-2: st.global.b64
// OFF-LABEL: .entry ferry_kernel_0_tuned
// OFF: st.global
// OFF-NOT: st.global
// OFF-LABEL: .entry ferry_kernel_1_general
void several_indices(In x, Out y) {
  ferry::offload(y.size(), [=](std::size_t i) { y[i] += 2 * x[i]; });
}

// An update would count twice if a thread were given an index twice.
// ATOMIC: atom.{{.*}}add{{.*}} 1{{$}}
void one_index_with_atomics(std::span<unsigned> counts) {
  ferry::offload(counts.size(),
                 [=](std::size_t i) { std::atomic_ref(counts[i]).fetch_add(3, std::memory_order_relaxed); });
}

// No check lies between the loads.
// CHECK-LABEL: .entry ferry_kernel_2_tuned
// CHECK: ld.global.nc.b64
// CHECK-NOT: bra
// CHECK: ld.global.nc.b64
// OFF-LABEL: .entry ferry_kernel_2_tuned
// OFF: ld.global.nc.b64
// OFF: bra
// OFF: ld.global.nc.b64
// OFF-LABEL: .entry ferry_kernel_3_general
void checks_before_loads(std::span<const int> at, In a, Out first, Out second) {
  ferry::offload(at.size(), [=](std::size_t i) {
    if (at[i] >= 0) {
      first[i] = a[at[i]];
      second[i] = a[at[i] + 9];
    }
  });
}

// One barrier comes before both tiles are filled, and one after.
// CHECK-LABEL: .entry ferry_kernel_3_tuned
// CHECK: bar.sync
// CHECK-NOT: bar.sync
// CHECK: st.shared
// CHECK-NOT: bar.sync
// CHECK: st.shared
// CHECK: bar.sync
// CHECK-NOT: bar.sync
// CHECK-LABEL: .entry ferry_kernel_4_general
// OFF-LABEL: .entry ferry_kernel_3_tuned
// OFF-COUNT-4: bar.sync
// OFF-LABEL: .entry ferry_kernel_4_general
void two_tiles(In x, Out y) {
  ferry::offload(x.size() / 64, [=](ferry::Team<64> team) {
    const auto values = team.share(x[team.index()]);
    const auto squares = team.share(x[team.index()] * x[team.index()]);
    y[team.index()] = values[63 - team.rank()] + squares[team.rank() / 2];
  });
}

// The second part has `y` from the first in a register. Nothing else fuses: see execution/launch for the rules.
// CHECK-LABEL: .entry ferry_fusion_0
// CHECK-NOT: ld.global.b64
// CHECK-NOT: .entry ferry_fusion_1
void fused(In x, Out y, Out z) {
  ferry::offload(x.size(), [=](std::size_t i) { y[i] = x[i] + 1; });
  ferry::offload(x.size(), [=](std::size_t i) { z[i] = y[i] * x[i]; });
  ferry::offload(x.size() - 1, [=](std::size_t i) { y[i] = z[i + 1]; });
}

// A call that names an array twice keeps its several indices, and loses only what needs arrays to stand apart.
// IN-PLACE: .entry ferry_kernel_{{[0-9]+}}_in_place
// IN-PLACE-COUNT-2: ld.global.b64
// IN-PLACE-COUNT-2: st.global.b64
// IN-PLACE-NOT: .entry {{.*}}_in_place
void in_place(Out y) {
  ferry::offload(y.size(), [](std::size_t i, In from, Out to) { to[i] = 2 * from[i]; }, y, y);
}
