#include "Target/BarrierLoops.h"

#include "Target/Building.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace ferry {

void keepBarrierLoopsApart(Function &F, StringRef Barrier, function_ref<void(IRBuilderBase &)> SyncWarp) {
  const auto HasBarrier = [&](const BasicBlock *Block) {
    return any_of(*Block, [&](const Instruction &I) { return isCallOf(I, Barrier); });
  };
  if (none_of(make_pointer_range(F), HasBarrier))
    return;
  const LoopInfo Loops{DominatorTree(F)};
  for (const Loop *Around : Loops.getLoopsInPreorder())
    if (any_of(Around->blocks(), HasBarrier)) {
      IRBuilder<> Builder(Around->getHeader(), Around->getHeader()->getFirstInsertionPt());
      SyncWarp(Builder);
    }
}

} // namespace ferry
