// RUN: not %compile %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=note:
#include <ferry/ferry.hpp>

#include <algorithm>
#include <cstdlib>

// CHECK: calls.cpp:[[@LINE+1]]:24: error: a kernel cannot call 'getenv'
int setting() { return std::getenv("SCALE") != nullptr; }
// CHECK: calls.cpp:[[@LINE+1]]:{{[0-9]+}}: note: 'setting' is called here
int scaled(int k) { return k < 2 ? setting() : scaled(k - 1) + scaled(k - 2); }

// CHECK: calls.cpp:[[@LINE+1]]:{{[0-9]+}}: note: 'scaled' is called here
[[ferry::kernel]] void fill(int i, std::vector<int>& y) { y[i] = scaled(i); }

// CHECK: calls.cpp:[[@LINE+1]]:33: note: launched here
void run(std::vector<int>& y) { ferry::offload<fill>(y.size(), y); }
// CHECK: calls.cpp:8:24: note: name the file that defines it
