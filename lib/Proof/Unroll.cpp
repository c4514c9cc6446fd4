#include "Proof/Unroll.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace ferry {

/// Unrolls from the innermost loops outwards. `Room` is how many instructions it may still add.
static bool unrollOnce(Function &F, const UnrollLimits &Limits, size_t &Room) {
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  AssumptionCache Assumptions(F);
  const TargetLibraryInfoImpl Libraries(F.getParent()->getTargetTriple());
  TargetLibraryInfo Library(Libraries);
  ScalarEvolution Evolution(F, Library, Assumptions, Dominators, Loops);
  const TargetTransformInfo Costs(F.getDataLayout());
  OptimizationRemarkEmitter Remarks(&F);
  for (Loop *Outermost : to_vector(Loops))
    simplifyLoop(Outermost, &Dominators, &Loops, &Evolution, &Assumptions, nullptr, /*PreserveLCSSA=*/false);
  for (Loop *Outermost : Loops)
    formLCSSARecursively(*Outermost, Dominators, &Loops, &Evolution);

  bool Changed = false;
  const SmallVector<Loop *, 4> OutermostFirst = Loops.getLoopsInPreorder();
  for (Loop *L : reverse(OutermostFirst)) {
    const unsigned Rounds = Evolution.getSmallConstantMaxTripCount(L);
    size_t Added = 0;
    for (const BasicBlock *Block : L->blocks())
      Added += Rounds * Block->size();
    if (Rounds == 0 || Rounds > Limits.MostRounds || Added > Room || (Limits.Only && !Limits.Only(*L)))
      continue;
    Room -= Added;
    Changed |= UnrollLoop(L, {.Count = Rounds}, &Loops, &Evolution, &Dominators, &Assumptions, &Costs, &Remarks,
                          /*PreserveLCSSA=*/true) != LoopUnrollResult::Unmodified;
  }
  return Changed;
}

bool unrollShortLoops(Function &Body, Simplifier &Simplify, const UnrollLimits &Limits) {
  size_t Room = Limits.MostAdded;
  // Once an outer loop is written out, the counts of those inside may be constants.
  while (unrollOnce(Body, Limits, Room))
    Simplify.thoroughly(Body);
  if (Room == Limits.MostAdded)
    return false;
  Simplify.thoroughly(Body); // The last call changed no loop, but did add phis at their exits.
  return true;
}

} // namespace ferry
