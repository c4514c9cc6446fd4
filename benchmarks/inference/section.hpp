// The section of ferry-bench that times products on the matrix units, attention, and a transformer's token.
#pragma once

#include "report.hpp"

namespace inference {

/// Only on a GPU. The peer of the products is cuBLAS, and pytorch.py times those of the others.
void time_all(const Report& report);

/// Row-major matrices on the GPU: `a` and `b` hold bfloat16, and `c` floats. It returns once the products are done.
void multiply_with_cublas(int side, bool is_transposed, const void* a, const void* b, float* c, int repetitions);

} // namespace inference
