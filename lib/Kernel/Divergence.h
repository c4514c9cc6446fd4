// What may differ among the members of a team. LLVM's own analysis would not do: it takes what is the same throughout
// a warp to be uniform.
#pragma once

#include "Kernel/ControlFlow.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {

class Divergence {
public:
  /// Where `AlsoDiffers` is given, what it picks counts as differing too.
  Divergence(llvm::Function &Body, const ControlFlow &Flow, bool (*AlsoDiffers)(const llvm::Instruction &) = nullptr);

  [[nodiscard]] bool differs(const llvm::Instruction *I) const { return Differing.contains(I); }
  /// The branch on which members may part before the block, if any.
  [[nodiscard]] const llvm::Instruction *branchBefore(const llvm::BasicBlock *Block) const {
    return Parted.lookup(Block);
  }

private:
  void spread(const llvm::Instruction &Branch);

  const ControlFlow &Flow;
  llvm::SetVector<const llvm::Instruction *> Differing;
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::Instruction *> Parted;
};

} // namespace ferry
