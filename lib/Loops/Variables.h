// Moves into variables what a loop keeps in memory or reads again, so that it shows as a fold (see Folds.h).
#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// Finds one element that all rounds of a loop may write, as in `if (c) y[i] += x[k]`, and stores it after the loop
/// instead. LLVM does that only where no check or condition comes first. Returns whether there was one.
bool keepElementInVariable(Kernel &K, llvm::Function &F);

/// Has a loop like the first, or `std::max_element`, carry the key of its choice, as the second does:
///
///     for (...) if (x[c] > x[best]) best = c;        for (...) if (x[c] > key) key = x[c], best = c;
///
/// The function must still have its hoisted checks.
void carryKeysOfChoices(Kernel &K, llvm::Function &F);

} // namespace ferry
