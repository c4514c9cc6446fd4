// Unrolls short loops, so that the summary can describe what they take from constant tables and local arrays.
//
//   for (k = 0; k < 2; ++k) y[2 * i + table[k]] = 0;     becomes     y[2 * i + 1] = 0; y[2 * i + 0] = 0;
#pragma once

#include "Kernel/Simplify.h"

#include "llvm/Analysis/LoopInfo.h"

namespace ferry {

struct UnrollLimits {
  unsigned MostRounds = 33;  ///< A test at the top that ends a loop counts as one.
  size_t MostAdded = 20'000; ///< Instructions.
  bool (*Only)(const llvm::Loop &) = nullptr;
};

/// Returns whether there was any such loop. If not, the function may be left with needless phis.
bool unrollShortLoops(llvm::Function &Body, Simplifier &Simplify, const UnrollLimits &Limits = {});

} // namespace ferry
