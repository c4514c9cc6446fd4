// The section of ferry-bench that times plain loops beside the best that an expert would write or call.
#pragma once

#include "report.hpp"

namespace loops {

/// Checks and times the rows that `report` wants. If some fail, it throws once the others are done.
void time_all(const Report& report);

/// Throws unless Ferry and every expert compute what the serial loops do, at small sizes.
void check_all();

} // namespace loops
