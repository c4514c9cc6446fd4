#include "Loops/Collapse.h"

#include "Loops/Carried.h"
#include "Loops/Dependence.h"
#include "Writes/Values.h"

#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

/// Whether the outer loop hands on the inner one's values as they are, and does little else.
static bool onlyRepeats(const CountedLoop &Outer, const CountedLoop &Inner, const Nest &Code) {
  const auto IsAround = [&](const Instruction *I) { return Outer.L->contains(I) && !Inner.L->contains(I); };
  constexpr unsigned MostAround = 48;
  if (!Code.isInEachRound(Inner.L->getLoopPreheader(), *Outer.L) ||
      instructionsIn(*Outer.L) > instructionsIn(*Inner.L) + MostAround ||
      any_of(Code.Touches, [&](const Touch &T) { return IsAround(T.I) && T.Where != Memory::Fixed; }))
    return false;
  const auto NextOf = [](const PHINode *Phi, const CountedLoop &In) {
    Value *Next = Phi->getIncomingValueForBlock(In.L->getLoopLatch());
    while (isa<PHINode>(Next) && cast<PHINode>(Next)->getNumIncomingValues() == 1)
      Next = cast<PHINode>(Next)->getIncomingValue(0);
    return Next;
  };
  const auto GoesOnWhereItEnded = [&](PHINode *Own) {
    const auto *Start = dyn_cast<PHINode>(Own->getIncomingValueForBlock(Inner.L->getLoopPreheader()));
    return Own->use_empty() ||
           (is_contained(Outer.carried(), Start) && Start->hasOneUse() && NextOf(Start, Outer) == NextOf(Own, Inner));
  };
  const auto OnlyServesInner = [&](PHINode *Own) {
    return all_of(Own->users(), [&](User *U) { return is_contained(Inner.carried(), U); });
  };
  const std::function<bool(const User *)> IsOnlyHandedOn = [&](const User *U) {
    const auto *Phi = dyn_cast<PHINode>(U);
    return Phi && (!IsAround(Phi) || Phi->getParent() == Outer.L->getHeader() ||
                   (Phi->getNumIncomingValues() == 1 && all_of(Phi->users(), IsOnlyHandedOn)));
  };
  return all_of(Inner.carried(), GoesOnWhereItEnded) && all_of(Outer.carried(), OnlyServesInner) &&
         all_of(make_pointer_range(Inner.exit().phis()), IsOnlyHandedOn);
}

/// Returns the loops from that one inwards, or none unless they can be collapsed.
static SmallVector<CountedLoop> findNest(Draft &D, const Nest &Code, Loop &Outermost) {
  SmallVector<CountedLoop> Loops;
  Value *IsLegal = D.IsLegal;
  for (Loop *L : Outermost.getLoopsInPreorder()) {
    const std::optional<CountedLoop> Counted = CountedLoop::of(*L);
    if (!Counted || L->getSubLoops().size() > 1 || !D.Math.of(Counted->Last) ||
        (!Loops.empty() && !onlyRepeats(Loops.back(), *Counted, Code)))
      return {};
    const Independence Verdict = areRoundsIndependent(D, Code, *Counted);
    if (Verdict.Obstacle || Carried(*Counted, D.Shared.Rules).Obstacle)
      return {};
    IsLegal = D.Math.CreateAnd(IsLegal, Verdict.Holds);
    Loops.push_back(*Counted);
  }
  D.IsLegal = IsLegal;
  return Loops;
}

static void collapse(Draft &D, ArrayRef<CountedLoop> Loops) {
  FormulaWriter &Math = D.Math;
  const CountedLoop &Outer = Loops.front();
  Writer Before(D.K, *Outer.L->getLoopPreheader()->getTerminator());
  Writer Inside(D.K, *Outer.L->getHeader()->getFirstInsertionPt());
  const auto OfUser = to_vector(make_filter_range(make_pointer_range(Outer.Round->uses()), [&](const Use *U) {
    return U->getUser() != Outer.back().getCondition() &&
           U->getUser() != Outer.Round->getIncomingValueForBlock(Outer.L->getLoopLatch());
  }));

  Value *Number = Inside.CreateTrunc(Outer.Round, Inside.getInt32Ty());
  Value *Rounds = Before.getInt32(1);
  Value *Formula = Math.getInt64(1);
  for (const CountedLoop &Counted : reverse(Loops)) {
    Value *Last = Math.of(Counted.Last);
    Formula = Math.CreateMul(Formula, Math.CreateAdd(Last, Math.getInt64(1)));
    D.IsLegal = Math.CreateAnd({D.IsLegal, Math.CreateICmpULT(Last, Math.getInt64(INT32_MAX)),
                                Math.CreateICmpULT(Formula, Math.getInt64(INT32_MAX))});
    Value *Count = Before.plus(Before.CreateTrunc(recompute(Counted.Last, Before), Before.getInt32Ty()), 1);
    Rounds = Before.CreateMul(Rounds, Count);
    if (&Counted != &Outer) {
      Value *Above = Inside.CreateUDiv(Number, Count);
      Value *Own = Inside.CreateSub(Number, Inside.CreateMul(Above, Count));
      Counted.runOnlyRound(Inside.CreateZExt(Own, Counted.Round->getType()));
      Number = Above;
    }
  }
  for (Use *U : OfUser)
    U->set(Inside.CreateZExt(Number, Outer.Round->getType()));
  cast<Instruction>(Outer.back().getCondition())
      ->setOperand(1, Before.CreateZExt(Before.plus(Rounds, -1), Outer.Round->getType()));
  Outer.markIndependent();
}

bool collapseNests(Draft &D) {
  for (const ControlFlow Flow(*D.Body); const Loop *L : Flow.Loops.getLoopsInPreorder())
    if (!L->isOutermost())
      D.assumeEntered(*L);
  removeUnreachableBlocks(*D.Body);

  const Nest Code(D.K, *D.Body);
  SmallVector<SmallVector<CountedLoop>> Nests;
  for (Loop *L : Code.Flow.Loops)
    if (SmallVector<CountedLoop> Loops = L->isInnermost() ? SmallVector<CountedLoop>() : findNest(D, Code, *L);
        !Loops.empty())
      Nests.push_back(std::move(Loops));
  if (Nests.empty())
    return false;

  // A block for each index fills a GPU if there are some hundreds, and is busy enough in a long inner loop.
  FormulaWriter &Math = D.Math;
  const auto IsBelow = [&](Value *Formula, uint64_t Limit) {
    return Math.CreateICmpULT(Formula, Math.getInt64(Limit));
  };
  D.Pays = Math.CreateAnd(IsBelow(D.indices(), 8192),
                          Math.CreateOr(IsBelow(D.indices(), 256), IsBelow(Math.of(Nests[0].back().Last), 16384)));
  for (const ArrayRef<CountedLoop> Loops : Nests)
    collapse(D, Loops);
  eraseDeadCode(*D.Body);
  return true;
}

} // namespace ferry
