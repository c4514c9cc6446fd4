// Has each block gather its updates of a small array in shared memory, and merge them into the array at its end.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Adds the form "binned" and returns true, if the kernel makes commuting updates to elements of some arrays.
bool addBins(Draft &Original);

} // namespace ferry
