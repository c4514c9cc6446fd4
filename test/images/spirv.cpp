// RUN: rm -rf %t.d && %compile %s -g -o %t.o -fplugin-arg-ferry-arch=spirv -fplugin-arg-ferry-keep=%t.d
// RUN: %{validate-spirv} %t.o
// DEFINE: %{show} = spirv-dis --no-indent %t.d/spirv.spirv.ferry_kernel
// RUN: %{show}_0_tuned.spv | FileCheck %s --check-prefix=PLAIN --implicit-check-not=Float64 --implicit-check-not=Atomic
// RUN: %{show}_0_general.spv | FileCheck %s --check-prefix=FAULTS --implicit-check-not=OpControlBarrier
// RUN: %{show}_1_tuned.spv | FileCheck %s --check-prefix=WARP --implicit-check-not=Subgroup --implicit-check-not=OpGroup
// RUN: %{show}_2_tuned.spv | FileCheck %s --check-prefix=ATOMIC
// RUN: %{show}_3_general.spv | FileCheck %s --check-prefix=RECURSIVE --implicit-check-not=OpFunctionCall

// The same source gives the same bytes, although the back end keeps labels from one module to the next.
// RUN: %compile %s -g -o %t.again.o -fplugin-arg-ferry-arch=spirv && cmp %t.o %t.again.o
#include <ferry/ferry.hpp>

#include <atomic>
#include <span>

// A kernel that cannot fault has one barrier, and its tile keeps its size. PoCL needs the entry's name in the tile's.
// PLAIN: OpName %[[TILE:.*]] "ferry_kernel_0_tuned.
// PLAIN: %[[TILE]] = OpVariable %_ptr_Workgroup__arr_ulong_uint_32 Workgroup
// PLAIN: OpControlBarrier
// PLAIN-NOT: OpControlBarrier

// One that can has a barrier at its start, and one in the loop that all threads stay in.
// FAULTS-COUNT-2: OpControlBarrier
void reverse_tiles(std::span<const float> x, std::span<float> y) {
  ferry::offload(x.size() / 64,
                 [=](ferry::Team<64> team) { y[team.index()] = team.share(x[team.index()])[63 - team.rank()]; });
}

// WARP-COUNT-2: OpControlBarrier
// WARP-NOT: OpControlBarrier
void sum_in_one_warp(std::span<double> y) {
  ferry::offload(y.size() / 64, [=](ferry::Team<64> team) {
    if (const ferry::Warp warp = team.warp(); warp.id() == 0)
      y[team.index()] = warp.reduce(y[team.index()]);
  });
}

// The back end would make this store a plain one. It is a release, for the device and for both kinds of memory.
// ATOMIC: OpAtomicStore %{{.*}} %uint_1 %uint_772
void publish(std::span<int> flags) {
  ferry::offload(100, [=](int i) { std::atomic_ref(flags[0]).store(i, std::memory_order_release); });
}

namespace {
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
} // namespace

// RECURSIVE: OpFunctionEnd
void recurse(std::span<int> y) {
  ferry::offload(y.size(), [=](int i) { y[i] = fibonacci(y[i]); });
}
