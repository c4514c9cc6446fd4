// RUN: %verify %s
#include <ferry/ferry.hpp>

namespace solver {
// expected-error@+1 {{'y' holds a pointer}}
[[ferry::kernel]] void pointer(int i, float* y) { y[i] = 0; }
} // namespace solver
