// Finds the values and branches that may differ among the members of a team.
//
// LLVM's uniformity analysis would not do. It calls a value uniform if it is the same throughout a warp, and a team
// may have many warps.
#pragma once

#include "Kernel/ControlFlow.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {

class Divergence {
public:
  /// The instructions that `AlsoDiffers` picks count as differing too.
  Divergence(llvm::Function &Body, const ControlFlow &Flow, bool (*AlsoDiffers)(const llvm::Instruction &) = nullptr);
  /// Finds only what may differ among the lanes of a warp, given instructions that are known not to.
  Divergence(llvm::Function &Body, const ControlFlow &Flow, const llvm::DenseSet<const llvm::Value *> &SameInWarp);

  [[nodiscard]] bool differs(const llvm::Instruction *I) const { return Differing.contains(I); }
  /// A branch that may send some members to the block and others past it, or null.
  [[nodiscard]] const llvm::Instruction *branchBefore(const llvm::BasicBlock *Block) const {
    return Parted.lookup(Block);
  }

private:
  /// Marks all that follows from what differs so far. `IsStopped` picks the uses that pass nothing on.
  void propagate(llvm::function_ref<bool(const llvm::Use &)> IsStopped);
  void spread(const llvm::Instruction &Branch);

  const ControlFlow &Flow;
  llvm::SetVector<const llvm::Instruction *> Differing;
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::Instruction *> Parted;
};

} // namespace ferry
