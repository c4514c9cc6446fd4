#pragma once

#include "report.hpp"

namespace objects {

/// Checks and times the rows that `report` wants. Both times are Ferry's: on flat data, and then on the objects.
void time_all(const Report& report);

/// Throws unless both versions of each program compute what the serial loops do, at small sizes.
void check_all();

} // namespace objects
