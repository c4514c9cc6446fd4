// The CPU device's forms for loops, which are made for its caches and for LLVM's vectoriser.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// If neighbouring indices lie closer together in memory than the rounds of their loop do, this adds the form "abreast"
/// and returns true. A tile of indices then goes through the loop together, with the fastest index innermost.
bool addAbreast(Draft &Original);

/// Lets the vectoriser reorder the sums of the draft's innermost loops. Returns whether it could not before.
bool letSumsVectorise(Draft &D);

} // namespace ferry
