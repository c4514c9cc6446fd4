#include "Loops/Tidy.h"

#include "Kernel/Assumptions.h"
#include "Kernel/Columns.h"
#include "Loops/Order.h"
#include "Loops/Slice.h"
#include "Loops/Variables.h"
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
         any_of(instructions(*K.Code.Body),
                [](const Instruction &I) {
                  return isa<AtomicRMWInst>(I) || (isa<MemTransferInst>(I) && !isa<Constant>(I.getOperand(2)));
                }) ||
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

/// Writes out a copy of many elements, as `std::copy` makes, as a loop.
static void expandCopies(Kernel &K, Function &F) {
  const Nest Code(K, F);
  for (const auto &[To, From] : zip(Code.Touches, drop_begin(Code.Touches))) {
    auto *Copy = To.I == From.I ? dyn_cast<MemTransferInst>(To.I) : nullptr;
    if (!Copy || isa<Constant>(Copy->getLength()) || To.Leaf == From.Leaf || To.Leaf == abi::none ||
        From.Leaf == abi::none)
      continue;
    Value *Bytes = Copy->getLength();
    uint64_t Each =
        std::min({Copy->getDestAlign().valueOrOne(), Copy->getSourceAlign().valueOrOne(), Align(8)}).value();
    while (!Code.Offsets.of(Bytes).isMultipleOf(Each))
      Each /= 2;
    Writer W(K, *Copy);
    Type *Word = W.getIntNTy(8 * Each);
    W.loop(W.CreateLShr(Bytes, Log2_64(Each)), [&](Value *Number) {
      W.CreateStore(W.CreateLoad(Word, W.CreateGEP(Word, Copy->getRawSource(), Number)),
                    W.CreateGEP(Word, Copy->getRawDest(), Number));
    });
    Copy->eraseFromParent();
  }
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

static void bringLoopsIntoShape(Draft &D) {
  Function &Body = *D.Body;
  Simplifier &Simplify = D.Shared.Simplify;
  withReductionsPinned(D.K, Body, [&] {
    Simplify.tidyLoops(Body);
    if (any_of(Body.getEntryBlock(), IsaPred<AllocaInst>)) {
      unrollShortLoops(Body, Simplify, {.MostRounds = FewestRounds, .MostAdded = 2000, .Only = goesThroughLocalArray});
      Simplify.tidyLoops(Body);
    }
    constexpr unsigned MostElements = 16;
    unsigned Elements = 0;
    while (Elements < MostElements && keepElementInVariable(D.K, Body))
      ++Elements;
    if (Elements != 0)
      Simplify.tidyLoops(Body);
  });
  chooseBySelects(Body);
  dropStoresBeforeFaults(Body);
  countRounds(Body, D.K.Arguments, [&](Value *Step) {
    FormulaWriter &Math = D.Math;
    Value *Formula = Math.of(Step);
    if (Formula)
      D.IsLegal = Math.CreateAnd(
          D.IsLegal, Math.CreateICmpULT(Math.CreateSub(Formula, Math.getInt64(1)), Math.getInt64(INT32_MAX)));
    return Formula != nullptr;
  });
}

void tidy(Draft &D) {
  Kernel &K = D.K;
  Function &Body = *D.Body;
  foldNegatedComparisons(Body);
  carryKeysOfChoices(K, Body);
  removeSettledCode(Body, K.Arguments);
  lowerColumns(Body, D.Shared.Rules.OfRows == abi::rows_are_regular);
  expandCopies(K, Body);
  separateArrays(Body, K.Arguments, ownArrays(K.Arguments));
  assumeExplicitCounts(D);
  foldQuestionsForWarps(Body, D.Shared.Rules.UsesGrid);
  bringLoopsIntoShape(D);
}

void tidyAfterWidening(Draft &D) {
  if (const Nest Code(D.K, *D.Body); none_of(Code.Touches, [&](const Touch &T) {
        return T.Where == Memory::Written && isa<StoreInst>(T.I) && Code.Flow.Loops.getLoopFor(T.block());
      }))
    return;
  bringLoopsIntoShape(D);
}

} // namespace ferry
