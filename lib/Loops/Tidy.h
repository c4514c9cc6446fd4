// Prepares the draft from which all of a kernel's forms start.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// If nothing in the body reads an atomic variable, nothing can tell in which order its atomic updates take effect.
/// This then makes them all relaxed, and removes its fences.
void relaxUnobservedOrders(llvm::Function &Body);

/// A quick test, which spares most kernels the cost of a copy.
bool mayGainByReshaping(Kernel &K);

/// Removes the hoisted checks, keeps in variables what the loops accumulate in memory, and counts their rounds (see
/// Rounds.h).
void tidy(Draft &D);

/// Once an inner loop has become a dimension, a loop that was around it may turn out to accumulate into one element.
void tidyAfterWidening(Draft &D);

} // namespace ferry
