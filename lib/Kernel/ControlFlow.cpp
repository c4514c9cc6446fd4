#include "Kernel/ControlFlow.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace ferry {

ControlFlow::ControlFlow(Function &F) : Dominators(F), Loops(Dominators) {
  for (Loop *Outermost : to_vector(Loops))
    simplifyLoop(Outermost, &Dominators, &Loops, nullptr, nullptr, nullptr, /*PreserveLCSSA=*/false);
  for (BasicBlock &Block : F)
    if (isa<ReturnInst>(Block.getTerminator()))
      Living.insert_range(inverse_depth_first(&Block));

  // A block after a check should post-dominate the check. So while the tree is built, each edge to a fault leads to
  // the branch's other successor instead.
  SmallVector<std::tuple<Instruction *, unsigned, BasicBlock *>> Bent;
  for (BasicBlock &Block : F) {
    Instruction *End = Block.getTerminator();
    const auto Onward = find_if(successors(End), [&](const BasicBlock *Next) { return !isDoomed(Next); });
    for (unsigned Number = 0; Onward != succ_end(End) && Number < End->getNumSuccessors(); ++Number)
      if (isDoomed(End->getSuccessor(Number))) {
        Bent.emplace_back(End, Number, End->getSuccessor(Number));
        End->setSuccessor(Number, *Onward);
      }
  }
  PostDominators.recalculate(F);
  for (const auto &[End, Number, Original] : Bent)
    End->setSuccessor(Number, Original);
}

bool ControlFlow::isExiting(const BasicBlock *Block, const Loop &L) const {
  return any_of(successors(Block), [&](const BasicBlock *Next) { return !L.contains(Next) && !isDoomed(Next); });
}

} // namespace ferry
