#include "Writes/Sides.h"

#include "Kernel/Access.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry {

std::optional<Side> sideOf(const BranchInst &Branch, unsigned Number, const ControlFlow &Flow) {
  BasicBlock *First = Branch.getSuccessor(Number);
  Side Only;
  if (!First->getSinglePredecessor())
    return Side{.Join = First};
  Flow.Dominators.getDescendants(First, Only.Blocks);
  erase_if(Only.Blocks, [&](const BasicBlock *Block) { return Flow.isDoomed(Block); });
  for (BasicBlock *Block : Only.Blocks)
    for (BasicBlock *Next : successors(Block))
      if (!Flow.isDoomed(Next) && !is_contained(Only.Blocks, Next))
        Only.Join = Next;
  const auto Leaves = [&](BasicBlock *Block) {
    return isa<ReturnInst>(Block->getTerminator()) || any_of(successors(Block), [&](BasicBlock *Next) {
             return Next != Only.Join && !Flow.isDoomed(Next) && !is_contained(Only.Blocks, Next);
           });
  };
  return Only.Join && none_of(Only.Blocks, Leaves) ? std::optional(Only) : std::nullopt;
}

std::optional<SmallVector<StoreInst *>> storesOn(const Side &Only) {
  SmallVector<StoreInst *> Stores;
  for (BasicBlock *Block : Only.Blocks)
    for (Instruction &I : *Block)
      if (auto *Store = dyn_cast<StoreInst>(&I))
        Stores.push_back(Store);
      else if (I.mayWriteToMemory() && !isMarker(&I, Marker::Access) && !isa<LifetimeIntrinsic>(I))
        return std::nullopt;
  return Stores;
}

bool leavesNoTrace(const BranchInst &Branch, const Side &Only) {
  return all_of(Only.Join->phis(), [&](const PHINode &Phi) {
    return all_of(Phi.blocks(), [&](const BasicBlock *From) {
      return !is_contained(Only.Blocks, From) ||
             Phi.getIncomingValueForBlock(From) == Phi.getIncomingValueForBlock(Branch.getParent());
    });
  });
}

} // namespace ferry
