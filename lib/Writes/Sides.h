// The code that only one side of a branch leads to, as in `if (v < m) m = v`.
#pragma once

#include "Kernel/ControlFlow.h"

#include "llvm/IR/Instructions.h"

namespace ferry {

struct Side {
  llvm::SmallVector<llvm::BasicBlock *> Blocks;
  llvm::BasicBlock *Join = nullptr;
};

/// Returns the blocks that only that successor leads to, if they end in one place.
std::optional<Side> sideOf(const llvm::BranchInst &Branch, unsigned Number, const ControlFlow &Flow);

/// Returns the stores on a side, unless it has another effect.
std::optional<llvm::SmallVector<llvm::StoreInst *>> storesOn(const Side &Only);

/// Whether no value after the join shows which way the branch went.
bool leavesNoTrace(const llvm::BranchInst &Branch, const Side &Only);

} // namespace ferry
