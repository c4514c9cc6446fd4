// A variable that each index writes before it reads it is stored once, at the end. Only captures can be such
// variables, so this test starts from source.
//
// RUN: %compile %s -o /dev/null -fplugin-arg-ferry-arch=sm_80 -fplugin-arg-ferry-dump=parse 2> %t.ll
// RUN: ferry-opt %t.ll --stages=flatten,privates | FileCheck %s
#include <ferry/ferry.hpp>

// CHECK:     phi i32
// CHECK-NOT: store i32
// CHECK:     store float
// CHECK-NOT: store i32
// CHECK:     store i32 {{.*}} !ferry.kept
// CHECK-NOT: store i32
void fill_rows(float* y, int rows, int cols) {
  int col = 0;
  ferry::offload(rows, [&](int row) {
    for (col = 0; col < cols; ++col)
      y[(row * cols) + col] = 1;
  });
}
