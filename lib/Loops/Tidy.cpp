#include "Loops/Tidy.h"

#include "Kernel/Assumptions.h"
#include "Loops/Folds.h"
#include "Loops/Order.h"
#include "Loops/Slice.h"
#include "Loops/Writer.h"
#include "Proof/Unroll.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ferry {

void relaxUnobservedOrders(Function &Body) {
  if (any_of(instructions(Body), [](const Instruction &I) { return I.isAtomic() && !I.use_empty(); }))
    return;
  for (Instruction &I : make_early_inc_range(instructions(Body)))
    if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
      Update->setOrdering(AtomicOrdering::Monotonic);
    else if (isa<FenceInst>(I))
      I.eraseFromParent();
}

bool mayGainByReshaping(Kernel &K) {
  return !K.Summary.Record.loops.empty() || K.PartialBytes != 0 ||
         any_of(instructions(*K.Code.Body), IsaPred<AtomicRMWInst>) ||
         (K.Signature.Indices.size() > 1 && mayNeedTurning(Nest(K, *K.Code.Body)));
}

/// What a thread gathers for the kernel's reductions must not pass for something that one index carries through a loop.
/// So while the optimiser runs, this keeps it in memory.
static void withReductionsPinned(Kernel &K, Function &F, function_ref<void()> Optimize) {
  const auto Pin = [&](bool IsPinned) {
    const Nest Code(K, F);
    for (const Touch &T : Code.Touches)
      if (auto *Load = dyn_cast<LoadInst>(T.I); Load && T.Where == Memory::Reduction)
        Load->setVolatile(IsPinned);
      else if (auto *Store = dyn_cast<StoreInst>(T.I); Store && T.Where == Memory::Reduction)
        Store->setVolatile(IsPinned);
  };
  Pin(true);
  Optimize();
  Pin(false);
}

namespace {

/// `*p = *p + x`, or the like with another operation.
struct Step {
  StoreInst *Store;
  LoadInst *Load;
  Operation Op;

  static std::optional<Step> of(Instruction &I) {
    auto *Store = dyn_cast<StoreInst>(&I);
    auto *Result = Store && Store->isSimple() ? dyn_cast<Instruction>(Store->getValueOperand()) : nullptr;
    for (unsigned Side = 0; Result && Result->hasOneUse() && Side < Result->getNumOperands(); ++Side)
      if (auto *Load = dyn_cast<LoadInst>(Result->getOperand(Side));
          Load && Load->isSimple() && Load->hasOneUse() && Load->getPointerOperand() == Store->getPointerOperand() &&
          Load->getParent() == Store->getParent() &&
          none_of(make_range(Load->getIterator(), Store->getIterator()), std::mem_fn(&Instruction::mayWriteToMemory)))
        if (const std::optional<Operation> Op = operationOf(*Result, Side))
          return Step{.Store = Store, .Load = Load, .Op = *Op};
    return std::nullopt;
  }
};

} // namespace

/// Returns the steps of a loop that go to the same place as that one, or none if the loop may use it in another way.
static SmallVector<Step> stepsLike(const Step &First, const Touch &Place, const Loop &L, const Nest &Code) {
  SmallVector<Step> Steps;
  for (const Touch &T : Code.touchesIn(L))
    if (const std::optional<Step> Other = Step::of(*T.I); Other && T.Pointer == Place.Pointer && Other->Op == First.Op)
      Steps.push_back(*Other);
  for (const Touch &T : Code.touchesIn(L))
    if (T.Leaf == Place.Leaf && none_of(Steps, [&](const Step &S) { return S.Store == T.I || S.Load == T.I; }) &&
        !(Code.Offsets.of(Place.Pointer) - Code.Offsets.of(T.Pointer)).keepsApart(Place.Size, T.Size))
      return {};
  return Steps;
}

/// LLVM keeps `y[i] += x[k]` in a register only if it can load `y[i]` ahead of the loop, which a check or a condition
/// forbids. This adds up the terms alone, and touches `y[i]` after the loop. Returns whether it has found such a sum.
static bool accumulateInVariable(Kernel &K, Function &F, ReshapeRules Rules) {
  const Nest Code(K, F);
  for (Loop *L : Code.Flow.Loops.getLoopsInPreorder())
    for (const Touch &T : Code.touchesIn(*L)) {
      const std::optional<Step> First = T.Where == Memory::Written ? Step::of(*T.I) : std::nullopt;
      BasicBlock *Exit = First ? onlyExitOf(*L, Code.Flow) : nullptr;
      if (!First || !Exit || !L->isLoopInvariant(T.Pointer) || (First->Op.rounds() && !Rules.ReordersSums))
        continue;
      const SmallVector<Step> Steps = stepsLike(*First, T, *L, Code);
      if (Steps.empty())
        continue;

      Writer W(K, *L->getLoopPreheader()->getTerminator());
      AllocaInst *Total = W.variable(First->Op.identity());
      AllocaInst *IsTouched = W.variable(W.getInt1(Code.isInEachRound(T.block(), *L)));
      W.SetInsertPoint(Exit->getFirstInsertionPt());
      W.when(W.get(IsTouched), [&] {
        Instruction *Store = First->Store->clone();
        Store->setOperand(0, First->Op.combine(W.Insert(First->Load->clone()), W.get(Total), W));
        W.Insert(Store);
      });
      for (const Step &S : Steps) {
        W.SetInsertPoint(S.Load);
        S.Load->replaceAllUsesWith(W.get(Total));
        W.SetInsertPoint(S.Store);
        W.CreateStore(S.Store->getValueOperand(), Total);
        W.CreateStore(W.getTrue(), IsTouched);
        S.Load->eraseFromParent();
        S.Store->eraseFromParent();
      }
      return true;
    }
  return false;
}

/// A launch that faults leaves unspecified results, so a loop need not store on that way out what it keeps in
/// registers.
static void dropStoresBeforeFaults(Function &F) {
  const ControlFlow Flow(F);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isa<StoreInst>(I) && Flow.isDoomed(I.getParent()) &&
        !isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(&I))))
      I.eraseFromParent();
}

/// `subspan(offset, count)` tests whether the count is `dynamic_extent`, and its size would then depend on the offset.
static void assumeExplicitCounts(Draft &D) {
  for (Instruction &I : instructions(*D.Body)) {
    Value *Count = nullptr;
    if (!match(&I, m_SpecificICmp(CmpInst::ICMP_EQ, m_Value(Count), m_AllOnes())) || !Count->getType()->isIntegerTy(64))
      continue;
    if (Value *Formula = D.Math.of(Count)) {
      D.IsLegal = D.Math.CreateAnd(D.IsLegal, D.Math.CreateICmpNE(Formula, D.Math.getInt64(-1)));
      I.replaceAllUsesWith(D.Math.getFalse());
    }
  }
}

/// The library asks this to choose between code for a GPU and for the CPU device.
static void foldQuestionsForWarps(Function &F, bool HasWarps) {
  for (Instruction &I : instructions(F))
    if (Value *Fact = nullptr; match(&I, m_SpecificICmp(CmpInst::ICMP_UGT, m_Value(Fact), m_One())) &&
                               isMarker(Fact, Marker::Grid) &&
                               static_cast<detail::GridFact>(constantArgument(Fact, 0)) == detail::GridFact::lanes)
      I.replaceAllUsesWith(ConstantInt::getBool(F.getContext(), HasWarps));
}

static void foldNegatedComparisons(Function &F) {
  for (Instruction &I : instructions(F))
    if (Value *Test = nullptr; match(&I, m_Not(m_Value(Test))) && isa<CmpInst>(Test)) {
      auto *Inverse = cast<CmpInst>(IRBuilder<>(&I).Insert(cast<CmpInst>(Test)->clone()));
      Inverse->setPredicate(Inverse->getInversePredicate());
      I.replaceAllUsesWith(Inverse);
    }
}

/// Turns `if (a < b) x = a, y = c;` into selects, which LLVM does only for one variable or without a further condition.
static void chooseBySelects(Function &F) {
  const ControlFlow Flow(F);
  for (BasicBlock &Then : make_early_inc_range(F)) {
    BasicBlock *Before = Then.getSinglePredecessor();
    BasicBlock *After = Then.getSingleSuccessor();
    auto *Branch = Before && After ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
    constexpr size_t Longest = 4;
    if (!Branch || !Branch->isConditional() || !is_contained(successors(Before), After) || After->phis().empty() ||
        Flow.Loops.isLoopHeader(After) || Flow.Loops.getLoopFor(After) != Flow.Loops.getLoopFor(Before) ||
        Then.size() > Longest || !all_of(drop_end(Then), Slice::isHarmless))
      continue;
    for (Instruction &I : drop_end(Then))
      I.dropPoisonGeneratingAnnotations();
    hoistAllInstructionsInto(Before, Branch, &Then);
    IRBuilder<> Builder(Branch);
    const auto SideOf = [&](unsigned Side) { return Branch->getSuccessor(Side) == &Then ? &Then : Before; };
    for (PHINode &Phi : After->phis())
      if (Phi.getIncomingValueForBlock(&Then) != Phi.getIncomingValueForBlock(Before))
        Phi.setIncomingValueForBlock(Before, Builder.CreateSelect(Branch->getCondition(),
                                                                  Phi.getIncomingValueForBlock(SideOf(0)),
                                                                  Phi.getIncomingValueForBlock(SideOf(1))));
    Builder.CreateBr(After);
    Branch->eraseFromParent();
    DeleteDeadBlock(&Then);
  }
}

/// Once such a loop is written out, the array's elements can become variables, and so folds of a loop around it.
static bool goesThroughLocalArray(const Loop &L) {
  return L.isInnermost() && any_of(L.blocks(), [&](const BasicBlock *Block) {
           return any_of(*Block, [&](const Instruction &I) {
             const Value *Pointer = getLoadStorePointerOperand(&I);
             return Pointer && !L.isLoopInvariant(Pointer) && isa<AllocaInst>(getUnderlyingObject(Pointer));
           });
         });
}

void tidy(Draft &D, Simplifier &Simplify) {
  Kernel &K = D.K;
  Function &Body = *D.Body;
  removeSettledCode(Body, K.Arguments);
  separateArrays(Body, K.Arguments, ownArrays(K.Arguments));
  assumeExplicitCounts(D);
  foldQuestionsForWarps(Body, D.Shared.Rules.UsesGrid);
  foldNegatedComparisons(Body);
  withReductionsPinned(K, Body, [&] {
    Simplify.tidyLoops(Body);
    if (any_of(Body.getEntryBlock(), IsaPred<AllocaInst>)) {
      unrollShortLoops(Body, Simplify, {.MostRounds = 16, .MostAdded = 2000, .Only = goesThroughLocalArray});
      Simplify.tidyLoops(Body);
    }
    constexpr unsigned MostSums = 16;
    unsigned Sums = 0;
    while (Sums < MostSums && accumulateInVariable(K, Body, D.Shared.Rules))
      ++Sums;
    if (Sums != 0)
      Simplify.tidyLoops(Body);
  });
  chooseBySelects(Body);
  dropStoresBeforeFaults(Body);
  countRounds(Body, K.Arguments);
}

} // namespace ferry
