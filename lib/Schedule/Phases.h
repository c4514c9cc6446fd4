// Cuts a team's body at its barriers, so that no value in a register passes from one piece to another.
#pragma once

#include "Schedule/Instance.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {

struct Phases {
  /// The first is where the body begins. Each of the others stands for a barrier, which is gone.
  llvm::SmallSetVector<llvm::BasicBlock *, 8> Starts;
  /// The variables that hold the same for all members. The entry block has every variable, and nothing else.
  llvm::SmallPtrSet<const llvm::Value *, 8> Uniform;

  /// What a member may run from `Start` until it comes to a start again.
  [[nodiscard]] llvm::SmallVector<llvm::BasicBlock *> blocksFrom(llvm::BasicBlock *Start) const;
};

Phases cutIntoPhases(const Instance &In);

} // namespace ferry
