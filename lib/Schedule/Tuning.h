// What the tuned variant of a kernel may assume, because the runtime has checked it.
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Tells the optimiser that no array overlaps a written one, and that the others never change.
void separateArrays(const Instance &In);

} // namespace ferry
