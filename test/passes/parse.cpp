// The option `dump=` shows each stage, and `ferry-opt` takes over from `dump=parse`, at any stage, with the same result.
//
// DEFINE: %{compile} = %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80
// RUN: rm -rf %t && %{compile} -fplugin-arg-ferry-keep=%t -fplugin-arg-ferry-dump=all 2> %t.all
// RUN: FileCheck %s < %t.all
// RUN: sed '1i warning: what surrounds the module does no harm' %t.all > %t.parse.ll
//
// All stages at once, and then in three runs that hand the module on in a file.
// RUN: ferry-opt %t.parse.ll --arch=sm_80 | sed 1,2d | diff - %t/parse.sm_80.ptx
// RUN: ferry-opt %t.parse.ll -o %t.bound.ll > /dev/null \
// RUN:   --stages=flatten,printf,clean-up,member-arrays,legality,shared-memory,points-to,access-rules,bind
// RUN: ferry-opt %t.bound.ll -o %t.proved.ll --stages=stack,number-faults,summarize,races,hoist-checks,strip > /dev/null
// RUN: ferry-opt %t.proved.ll --arch=sm_80 --stages=schedule,fuse,optimize,batch-checks,finish,emit | sed 1,2d > %t.ptx
// RUN: diff %t.ptx %t/parse.sm_80.ptx
//
// RUN: not %compile -xc++ /dev/null -fplugin-arg-ferry-dump=bind,binding 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: 'binding'
// UNKNOWN-NEXT: parse, flatten,

#include <ferry/ferry.hpp>

#include <vector>

inline void scale(std::size_t i, float a, const std::vector<float>& x, std::vector<float>& y) { y[i] = a * x[i]; }

// CHECK:      ;| kernels:
// CHECK:      ; *** 'scale' after flatten, for nvptx64 ***
// CHECK:      ; parse.cpp:[[#@LINE-4]]
// CHECK:      ; *** 'scale' after hoist-checks, for nvptx64 ***
// CHECK:      ; fault 0: subscript in x {{.*}}, line [[#@LINE-6]]
// CHECK:      ; fault 0 if !(index0 <u count(x)), hoisted
// CHECK:      ; *** the module after schedule, for nvptx64 ***
// CHECK:      ; variant: symbol=ferry_kernel_0_tuned
// CHECK:      ; *** the module after fuse, for nvptx64 ***
// CHECK:      ; variant: symbol=ferry_fusion_0
// CHECK:      ; *** the module after emit, for sm_80 ***
// CHECK:      .entry ferry_kernel_0_tuned

void twice(const std::vector<float>& x, std::vector<float>& y) { // NOLINT(misc-use-internal-linkage)
  ferry::offload<scale>(y.size(), 2.0F, x, y);
  ferry::offload(y.size(), [&](std::size_t i) { y[i] += x[i]; });
}
