#pragma once

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"

namespace ferry {

/// A function's shape, with faults not counted as ways out. It gives each loop one entry and one latch.
class ControlFlow {
public:
  explicit ControlFlow(llvm::Function &F);

  /// Whether every path from the block ends in a fault.
  [[nodiscard]] bool isDoomed(const llvm::BasicBlock *Block) const { return !Living.contains(Block); }
  /// Whether the block can leave the loop other than by a fault.
  [[nodiscard]] bool isExiting(const llvm::BasicBlock *Block, const llvm::Loop &L) const;

  llvm::DominatorTree Dominators;
  llvm::PostDominatorTree PostDominators;
  llvm::LoopInfo Loops;

private:
  llvm::SmallPtrSet<const llvm::BasicBlock *, 32> Living;
};

} // namespace ferry
