// The dominators and loops of a function, as they would be if no check ever failed.
#pragma once

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"

namespace ferry {

class ControlFlow {
public:
  /// This changes the function: each loop gets one way in, and one edge back to its header.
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
