// RUN: %verify %s
#include <ferry/ferry.hpp>

float elsewhere(int i);

namespace solver {
// expected-error@+1 {{cannot call 'elsewhere'}}
[[ferry::kernel]] void fill(int i, float* y) { y[i] = elsewhere(i); }
} // namespace solver
