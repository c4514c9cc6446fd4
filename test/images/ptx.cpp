// A lambda over a class's members compiles to the same inner code as a kernel over spans.
// RUN: %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_90 -fplugin-arg-ferry-keep=%t.d \
// RUN:   -fplugin-arg-ferry-coarsen=off
// RUN: FileCheck %s --implicit-check-not=.local --implicit-check-not=call < %t.d/ptx.sm_90.ptx
// RUN: %python %S/../support/opcodes.py ferry_kernel_0_tuned < %t.d/ptx.sm_90.ptx > %t.spans
// RUN: %python %S/../support/opcodes.py ferry_kernel_1_tuned < %t.d/ptx.sm_90.ptx > %t.members
// RUN: diff %t.spans %t.members
// RUN: FileCheck %s --check-prefix=OPCODES --implicit-check-not=ld. < %t.members
#include <ferry/ferry.hpp>

#include <span>
#include <string>

// CHECK: .target sm_90
// CHECK: .entry ferry_kernel_0_tuned
// CHECK: .entry ferry_kernel_1_tuned

// Three reads of the stencil; the rest are launch values. No check is left, and so no branch but the one for the shape.
// OPCODES: bra 1
// OPCODES: fma.rn.f64
// OPCODES: ld.global.nc.b64 3
// OPCODES-COUNT-2: ld.param

[[ferry::kernel]] void diffuse(std::size_t i, double rate, std::span<const double> now, std::span<double> next) {
  next[i] = now[i] + (rate * (now[i - 1] + now[i + 1]));
}

struct Rod {
  void with_spans();
  void with_members();

  std::string name;
  double rate;
  std::vector<double> now, next;
};

void Rod::with_spans() { ferry::offload<diffuse>(ferry::Range{1, now.size() - 1}, rate, now, next); }

void Rod::with_members() {
  ferry::offload(ferry::Range{1, now.size() - 1},
                 [&](std::size_t i) { next[i] = now[i] + (rate * (now[i - 1] + now[i + 1])); });
}
