// Keeps the loads of several indices of a reduction in flight (see IndexLoop.h).
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Adds the form "streamed" to a reduction that loads one element for each index, whose checks would keep it from
/// loading ahead, or that gains by knowing that its index fits 32 bits.
void addStream(Draft &Original);

} // namespace ferry
