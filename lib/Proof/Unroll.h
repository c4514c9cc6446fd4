// Unrolls short loops, so that the summary can describe what they take from constant tables and local arrays.
//
//   for (k = 0; k < 2; ++k) y[2 * i + table[k]] = 0;     becomes     y[2 * i + 1] = 0; y[2 * i + 0] = 0;
#pragma once

#include "Kernel/Simplify.h"

namespace ferry {

/// Returns whether there was any such loop. If not, the function may be left with needless phis.
bool unrollShortLoops(llvm::Function &Body, Simplifier &Simplify);

} // namespace ferry
