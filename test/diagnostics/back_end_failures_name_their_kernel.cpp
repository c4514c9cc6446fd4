// RUN: not %compile %s -o %t.o -DFATAL 2>&1 | FileCheck %s --check-prefixes=CHECK,FATAL
// RUN: not %compile %s -o %t.o -DFATAL -fno-integrated-cc1 -g 2>&1 | FileCheck %s --check-prefixes=CHECK,FATAL
// An assembler that refuses one instruction.
// RUN: mkdir -p %t.d/bin && printf '#!/bin/sh\n! grep -q sqrt "$1" && touch "$3" && exit\necho no roots; exit 1\n' > %t.d/bin/ptxas
// RUN: chmod +x %t.d/bin/ptxas && not env CUDA_HOME=%t.d %compile %s -o %t.o -fplugin-arg-ferry-arch=sm_75 2>&1 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,TOOL
#include <ferry/ferry.hpp>

void harmless(int i, std::vector<__bf16>& y) { y[i] = 1; }

// CHECK: [[#@LINE+3]]:6: error: cannot compile the kernel 'culprit' for 'sm_75':
// FATAL-SAME: Cannot select
// TOOL-SAME: no roots [ferry-toolchain]
void culprit(int i, std::vector<__bf16>& y) {
#ifdef FATAL
  y[i] = __builtin_elementwise_canonicalize(y[i]);
#else
  y[i] = static_cast<__bf16>(__builtin_sqrtf(y[i]));
#endif
}

void launch(std::vector<__bf16>& y) {
  ferry::offload<harmless>(1, y);
  // CHECK: [[#@LINE+1]]:3: note: launched here
  ferry::offload<culprit>(1, y);
  ferry::offload(1, [&](int i) { y[i] = 2; });
}
// CHECK-NOT: PLEASE submit
// CHECK: 1 error generated
