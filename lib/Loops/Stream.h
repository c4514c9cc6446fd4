// Forms in which a few threads each go through many indices, with the loads of several in flight (see Batches.h).
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// If the kernel makes commuting updates to elements of some arrays, this adds the form "binned" and returns true. Each
/// block then gathers its updates in shared memory, and merges them into the arrays at its end.
bool addBins(Draft &Original);

/// Adds the form "streamed" to a reduction that loads one element for each index, whose checks would keep it from
/// loading ahead, or that gains by knowing that its index fits 32 bits.
void addStream(Draft &Original);

} // namespace ferry
