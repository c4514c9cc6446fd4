// Gives a GPU thread several indices, and runs them in lockstep: each instruction for all of them before the next.
// Their loads are then in flight together, and what does not depend on the slowest index is loaded only once.
//
// The race proof has shown that indices do not touch each other's memory, so any interleaving is legal. An index that
// is given twice does no harm either, since both copies load the same values before either stores.
#pragma once

#include "Kernel/Simplify.h"
#include "Schedule/Instance.h"

namespace ferry {

struct Lockstep {
  /// A step with more parameters, the first `Indices - 1` of which are further values for the slowest index.
  /// Null if that would not pay.
  llvm::Function *Step = nullptr;
  unsigned Indices = 1;
};

Lockstep coarsen(llvm::Function &Step, Simplifier &Simplify);

} // namespace ferry
