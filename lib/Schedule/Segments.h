// Cuts a team's body at its barriers into *segments*, so that no value passes from one to another in a register.
#pragma once

#include "Schedule/Instance.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {

struct Segments {
  /// The first is where the body begins. Each of the others is where a barrier was.
  llvm::SmallSetVector<llvm::BasicBlock *, 8> Starts;
  /// The variables that hold the same value for all members.
  llvm::SmallPtrSet<const llvm::Value *, 8> Uniform;

  /// The basic blocks that a member may run from `Start` until it comes to a start again.
  [[nodiscard]] llvm::SmallVector<llvm::BasicBlock *> blocksFrom(llvm::BasicBlock *Start) const;
};

/// Removes the body's barriers, and has each value that outlives its segment recomputed or kept in a variable. The
/// body's entry block then has every variable, and nothing else.
Segments cutIntoSegments(const Instance &In);

} // namespace ferry
