// The section of ferry-bench that times the algorithms: beside CUB on a GPU, and beside the standard library on the
// CPU.
#pragma once

#include "report.hpp"

namespace algorithms {

void time_all(const Report& report);
/// Throws if Ferry's results differ from the library's, at small sizes.
void check_all();

} // namespace algorithms
