#pragma once

#include "report.hpp"

namespace steps {

/// Checks and times the rows that `report` wants. Each has its baseline's time, if that was built, and then Ferry's.
void time_all(const Report& report);

/// Throws unless Ferry computes what the serial loops do, at small sizes.
void check_all();

} // namespace steps
