// Decides whether the rounds of a loop may run in any order, or at the same time, as far as memory goes.
//
// The race proof has dealt with different indices, so this looks at the rounds of one. What depends on the launch's
// strides and counts becomes a formula.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

struct Independence {
  std::optional<LoopNote> Obstacle;
  llvm::Value *Holds = nullptr; ///< The formula, if there is no obstacle.
};

/// For one run of the loop.
Independence areRoundsIndependent(const Draft &D, const Nest &Code, const CountedLoop &Counted);

/// For loops with equally many rounds, and all their runs: whether rounds with different numbers ever meet.
Independence areRoundsIndependentThroughout(const Draft &D, const Nest &Code, llvm::ArrayRef<CountedLoop> Loops);

/// Whether the body only makes relaxed atomic updates to a leaf, of one kind for each type, and uses the result of
/// none.
bool hasOnlyCommutingUpdates(const Nest &Code, uint32_t Leaf, ReshapeRules Rules);

} // namespace ferry
