#include "Loops/Rounds.h"

#include "Loops/Slice.h"
#include "Loops/Strides.h"
#include "Writes/Values.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ferry {

static constexpr StringLiteral RoundMetadata = "ferry.round";
static constexpr StringLiteral IndependentMetadata = "ferry.independent";

bool isRound(const Value *V) { return isa<PHINode>(V) && cast<PHINode>(V)->hasMetadata(RoundMetadata); }

std::optional<CountedLoop> CountedLoop::of(Loop &L) {
  for (PHINode &Phi : L.getHeader()->phis())
    if (isRound(&Phi)) {
      const auto *Test = cast<Instruction>(cast<BranchInst>(L.getLoopLatch()->getTerminator())->getCondition());
      return CountedLoop{.L = &L, .Round = &Phi, .Last = Test->getOperand(1)};
    }
  return std::nullopt;
}

SmallVector<PHINode *> CountedLoop::carried() const {
  SmallVector<PHINode *> Phis(make_pointer_range(L->getHeader()->phis()));
  erase(Phis, Round);
  return Phis;
}

Value *CountedLoop::usualLast() const {
  Value *Usual = nullptr;
  return match(Last, m_ZExtOrSelf(m_Select(m_Value(), m_Value(Usual), m_Zero()))) ? Usual : Last;
}

bool CountedLoop::isShorterThan(uint64_t Rounds) const {
  const auto *Known = dyn_cast<ConstantInt>(Last);
  return Known && Known->getZExtValue() < Rounds - 1;
}

void CountedLoop::markIndependent() const {
  Round->setMetadata(IndependentMetadata, MDNode::get(Round->getContext(), {}));
}

bool CountedLoop::isMarkedIndependent() const { return Round->hasMetadata(IndependentMetadata); }

void CountedLoop::runOnlyRound(Value *Number) const {
  const BasicBlock *Before = L->getLoopPreheader();
  for (PHINode &Phi : make_early_inc_range(L->getHeader()->phis())) {
    Phi.replaceAllUsesWith(&Phi == Round ? Number : Phi.getIncomingValueForBlock(Before));
    Phi.eraseFromParent();
  }
  ReplaceInstWithInst(&back(), BranchInst::Create(&exit()));
}

BasicBlock *onlyExitOf(const Loop &L, const ControlFlow &Flow) {
  BasicBlock *Latch = L.getLoopLatch();
  const auto *Back = Latch && L.getLoopPreheader() ? dyn_cast<BranchInst>(Latch->getTerminator()) : nullptr;
  if (!Back || any_of(L.blocks(), [&](BasicBlock *Block) { return Flow.isExiting(Block, L) != (Block == Latch); }))
    return nullptr;
  BasicBlock *Exit = Back->getSuccessor(L.contains(Back->getSuccessor(0)) ? 1 : 0);
  return Exit->getSinglePredecessor() ? Exit : nullptr;
}

BranchInst *guardOf(const Loop &L) {
  BasicBlock *Before = L.getLoopPreheader()->getSinglePredecessor();
  auto *Branch = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
  const auto IsSkippedTo = [&](const BasicBlock *Exit) {
    return !L.contains(Exit) && is_contained(successors(Before), Exit->getSingleSuccessor());
  };
  return Branch && Branch->isConditional() && any_of(successors(L.getLoopLatch()), IsSkippedTo) ? Branch : nullptr;
}

namespace {

class RoundCounter {
public:
  RoundCounter(Loop &L, BasicBlock &Exit, const KernelArguments &Arguments, StepTest IsPositive)
      : Arguments(Arguments), IsPositive(IsPositive), L(L), Exit(Exit),
        Back(*cast<BranchInst>(L.getLoopLatch()->getTerminator())),
        Builder(Exit.getContext(), InstSimplifyFolder(Exit.getDataLayout())) {
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
  }

  void run() {
    for (PHINode &Phi : L.getHeader()->phis())
      if (const auto [From, Step] = distanceOf(Phi.getIncomingValueForBlock(Back.getParent())); From == &Phi)
        Steps[&Phi] = Step;
    Value *Last = findLast();
    if (!Last)
      return;
    PHINode *Round = addRound(Last);
    for (const auto &[Phi, Step] : Steps) {
      Builder.SetInsertPoint(L.getHeader()->getFirstInsertionPt());
      Phi->replaceAllUsesWith(
          advance(startOf(*Phi), Builder.CreateMul(Builder.CreateZExtOrTrunc(Round, Step->getType()), Step)));
      Phi->eraseFromParent();
    }
    for (PHINode &Phi : make_early_inc_range(drop_begin(L.getHeader()->phis())))
      replaceIfItTrails(Phi, *Round);
    for (PHINode &Result : make_early_inc_range(Exit.phis()))
      computeOutside(Result, *Round, Last);
  }

private:
  [[nodiscard]] Value *startOf(PHINode &Phi) const { return Phi.getIncomingValueForBlock(L.getLoopPreheader()); }

  Value *advance(Value *From, Value *By) {
    return From->getType()->isPointerTy() ? Builder.CreatePtrAdd(From, By) : Builder.CreateAdd(From, By);
  }

  /// Writes a value as one of the header's phis plus something that the loop does not change. The phi may be null.
  std::pair<PHINode *, Value *> distanceOf(Value *V) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || !L.contains(I) || !V->getType()->isIntOrPtrTy())
      return {};
    if (isa<PHINode>(I) && I->getParent() == L.getHeader())
      return {cast<PHINode>(I),
              Constant::getNullValue(V->getType()->isPointerTy() ? Exit.getDataLayout().getIndexType(V->getType())
                                                                 : V->getType())};
    const bool IsSum = I->getOpcode() == Instruction::Add;
    if (!IsSum && I->getOpcode() != Instruction::Sub && !isa<GetElementPtrInst>(I))
      return {};
    const unsigned Moving = IsSum && L.isLoopInvariant(I->getOperand(0)) ? 1 : 0;
    if (any_of(I->operands(), [&](const Use &U) { return U.getOperandNo() != Moving && !L.isLoopInvariant(U); }))
      return {};
    const auto [From, Distance] = distanceOf(I->getOperand(Moving));
    if (!From)
      return {};
    if (isa<GetElementPtrInst>(I))
      return {From, Builder.CreateAdd(Distance, emitGEPOffset(&Builder, Exit.getDataLayout(), I, true))};
    return {From, Builder.CreateBinOp(cast<BinaryOperator>(I)->getOpcode(), Distance, I->getOperand(1 - Moving))};
  }

  /// Splits a pointer into the one that it was made from and an offset.
  std::pair<Value *, Value *> offsetOf(Value *Pointer) {
    Value *Offset = Constant::getNullValue(Exit.getDataLayout().getIndexType(Pointer->getType()));
    for (; isa<GetElementPtrInst>(Pointer); Pointer = cast<Instruction>(Pointer)->getOperand(0))
      Offset = Builder.CreateAdd(Offset, emitGEPOffset(&Builder, Exit.getDataLayout(), cast<User>(Pointer), true));
    return {Pointer, Offset};
  }

  /// Counts how often the test at the loop's end passes. A counter that would overflow first makes the loop undefined
  /// or endless, and is left out of account. An unsigned one that falls past 0 is a likelier mistake, so it is not.
  Value *findLast() {
    auto *Test = dyn_cast<ICmpInst>(Back.getCondition());
    if (!Test)
      return nullptr;
    CmpInst::Predicate Stays = Back.getSuccessor(0) == &Exit ? Test->getInversePredicate() : Test->getPredicate();
    Value *Tested = Test->getOperand(0);
    Value *Bound = Test->getOperand(1);
    if (L.isLoopInvariant(Tested)) {
      std::swap(Tested, Bound);
      Stays = CmpInst::getSwappedPredicate(Stays);
    }
    auto *Widening = isa<SExtInst, ZExtInst>(Tested) ? cast<CastInst>(Tested) : nullptr;
    const auto [Phi, Distance] = distanceOf(Widening ? Widening->getOperand(0) : Tested);
    Value *Step = Steps.lookup(Phi);
    const auto *Known = dyn_cast_or_null<ConstantInt>(Step);
    const unsigned Bits = Step ? Step->getType()->getIntegerBitWidth() : 0;
    const bool GoesUp = ICmpInst::isLT(Stays) || ICmpInst::isLE(Stays);
    const bool Falls = Known ? Known->isNegative() : !GoesUp;
    if (!Step || (Known && Known->isZero()) || Bits > 64 || !L.isLoopInvariant(Bound) ||
        (Widening && Bits < 32 && (Stays == CmpInst::ICMP_NE || Falls)))
      return nullptr;
    const bool IsPointer = Bound->getType()->isPointerTy();
    const bool IsStrict = Stays == CmpInst::ICMP_NE || CmpInst::isStrictPredicate(Stays);
    const bool HasNoSign = CmpInst::isUnsigned(Stays) || isa<ZExtInst>(Tested);
    if (Stays != CmpInst::ICMP_NE && (Stays == CmpInst::ICMP_EQ || GoesUp == Falls ||
                                      (Falls && HasNoSign && !IsPointer && (!match(Step, m_AllOnes()) || !IsStrict))))
      return nullptr;
    Value *Stride = Falls ? Builder.CreateNeg(Step) : Step;
    if (!Known && (Stays == CmpInst::ICMP_NE || Bits < 32 || !IsPositive || !IsPositive(Stride)))
      return nullptr;

    Value *First = advance(startOf(*Phi), Distance);
    if (Widening)
      First = Builder.CreateCast(Widening->getOpcode(), First, Bound->getType());
    if (IsPointer) {
      const auto [From, To] = std::pair{offsetOf(First), offsetOf(Bound)};
      if (From.first != To.first)
        return nullptr;
      std::tie(First, Bound) = std::pair(From.second, To.second);
      Stays = ICmpInst::getSignedPredicate(Stays);
    }
    Value *Last = Stays == CmpInst::ICMP_NE ? stepsBetween(First, Bound, Known->getSExtValue())
                                            : stepsWhile(Stays, First, Bound, Stride);
    return Last ? Builder.CreateZExtOrTrunc(Last, Builder.getIntNTy(Bits <= 32 ? 32 : 64)) : nullptr;
  }

  Value *stepsWhile(CmpInst::Predicate Stays, Value *First, Value *Bound, Value *Stride) {
    const auto Number = [&](uint64_t N) { return ConstantInt::get(Bound->getType(), N); };
    const bool Falls = ICmpInst::isGT(Stays) || ICmpInst::isGE(Stays);
    Value *Way = Falls ? Builder.CreateSub(First, Bound) : Builder.CreateSub(Bound, First);
    Value *Further = Builder.CreateUDiv(Builder.CreateSub(Way, Number(CmpInst::isStrictPredicate(Stays))),
                                        Builder.CreateZExt(Stride, Bound->getType()));
    return Builder.CreateSelect(Builder.CreateICmp(Stays, First, Bound), Builder.CreateAdd(Further, Number(1)),
                                Number(0));
  }

  /// Returns null unless the steps are sure to hit the end.
  Value *stepsBetween(Value *First, Value *End, int64_t Step) {
    Strides Terms(Arguments, /*IsExact=*/true);
    Polynomial Way = Terms.of(End) - Terms.of(First);
    for (int64_t &Coefficient : make_second_range(Way.Terms)) {
      if (Coefficient == INT64_MIN || Coefficient % Step != 0)
        return nullptr;
      Coefficient /= Step;
    }
    return Terms.compute(Way, End->getType(), Builder);
  }

  PHINode *addRound(Value *Last) {
    PHINode *Round = PHINode::Create(Last->getType(), 2, "", L.getHeader()->begin());
    Round->setMetadata(RoundMetadata, MDNode::get(Exit.getContext(), {}));
    IRBuilder<> AtEnd(&Back);
    Round->addIncoming(ConstantInt::get(Last->getType(), 0), L.getLoopPreheader());
    Round->addIncoming(AtEnd.CreateAdd(Round, ConstantInt::get(Last->getType(), 1)), Back.getParent());
    if (Back.getSuccessor(0) == &Exit)
      Back.swapSuccessors();
    Back.setCondition(AtEnd.CreateICmpNE(Round, Last));
    return Round;
  }

  /// Computes what a value is in another round. Returns null unless it follows from the round's number alone.
  Value *inRound(Value *V, PHINode &Round, Value *Number) {
    Slice Parts;
    Slice::Copies Copies = {{&Round, Number}};
    return Parts.addHarmless(V, &Round, &L) ? Slice::copy(V, Parts, Copies, Builder) : nullptr;
  }

  bool areEqual(Value *A, Value *B) {
    if (auto *Wide = dyn_cast<CastInst>(A); isa<SExtInst, ZExtInst>(A)) {
      Value *Narrow = Builder.CreateTrunc(B, Wide->getSrcTy());
      const auto *Other = dyn_cast<CastInst>(B);
      return (Other ? Other->isSameOperationAs(Wide)
                    : Builder.CreateCast(Wide->getOpcode(), Narrow, B->getType()) == B) &&
             areEqual(Wide->getOperand(0), Narrow);
    }
    Strides Terms(Arguments, /*IsExact=*/true);
    return A->getType()->isIntegerTy() && (Terms.of(A) - Terms.of(B)).Terms.empty();
  }

  /// Rotation leaves a phi for what the loop's test computes from the counter, as in `i + 1 < n` or with a conversion.
  /// It holds a value of the round before, also in the first round.
  void replaceIfItTrails(PHINode &Phi, PHINode &Round) {
    Value *Next = Phi.getIncomingValueForBlock(Back.getParent());
    Value *MinusOne = Constant::getAllOnesValue(Round.getType());
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
    if (Value *Before = inRound(Next, Round, MinusOne); !Before || !areEqual(Before, startOf(Phi)))
      return;
    Builder.SetInsertPoint(L.getHeader()->getFirstInsertionPt());
    Phi.replaceAllUsesWith(inRound(Next, Round, Builder.CreateAdd(&Round, MinusOne)));
    Phi.eraseFromParent();
  }

  /// A result that follows from the number of rounds is computed outside the loop.
  void computeOutside(PHINode &Result, PHINode &Round, Value *Last) {
    Builder.SetInsertPoint(L.getLoopPreheader()->getTerminator());
    if (Value *Outside = inRound(Result.getIncomingValue(0), Round, Last)) {
      Result.replaceAllUsesWith(Outside);
      Result.eraseFromParent();
    }
  }

  const KernelArguments &Arguments;
  StepTest IsPositive;
  Loop &L;
  BasicBlock &Exit;
  BranchInst &Back;
  IRBuilder<InstSimplifyFolder> Builder;
  MapVector<PHINode *, Value *> Steps;
};

} // namespace

/// Gives each result of a loop that no phi of its header hands on yet such a phi.
static void carryResults(const CountedLoop &Counted) {
  BasicBlock *Latch = Counted.L->getLoopLatch();
  for (const PHINode &Result : Counted.exit().phis()) {
    Value *Inside = Result.getIncomingValue(0);
    if (any_of(Counted.carried(), [&](PHINode *Phi) { return Phi->getIncomingValueForBlock(Latch) == Inside; }))
      continue;
    PHINode *Phi = PHINode::Create(Inside->getType(), 2, "", Counted.L->getHeader()->getFirstNonPHIIt());
    Phi->addIncoming(Constant::getNullValue(Inside->getType()), Counted.L->getLoopPreheader());
    Phi->addIncoming(Inside, Latch);
  }
}

/// Iterators into a row are compared as offsets, which depend on the index. Their distance often does not.
static void cancelIndicesInEqualities(Function &F, const KernelArguments &Arguments) {
  for (Instruction &I : instructions(F)) {
    auto *Test = dyn_cast<ICmpInst>(&I);
    if (!Test || !Test->isEquality() || !Test->getOperand(0)->getType()->isIntegerTy(64) || isUniform(Test) ||
        !isRegular(Test))
      continue;
    Strides Terms(Arguments, /*IsExact=*/true);
    IRBuilder<> Builder(Test);
    Value *Distance =
        Terms.compute(Terms.of(Test->getOperand(0)) - Terms.of(Test->getOperand(1)), Builder.getInt64Ty(), Builder);
    if (isUniform(Distance)) {
      Test->setOperand(0, Distance);
      Test->setOperand(1, Builder.getInt64(0));
    }
  }
}

void countRounds(Function &F, const KernelArguments &Arguments, StepTest IsPositive) {
  for (Instruction &I : instructions(F))
    I.setMetadata(RoundMetadata, nullptr);
  cancelIndicesInEqualities(F, Arguments);
  const ControlFlow Flow(F);
  for (Loop *Outermost : Flow.Loops)
    formLCSSARecursively(*Outermost, Flow.Dominators, &Flow.Loops, nullptr);
  // Inner loops come first, so that the final values of their counters no longer count as results of the outer ones.
  const SmallVector<Loop *> Loops = Flow.Loops.getLoopsInPreorder();
  for (Loop *L : reverse(Loops))
    if (BasicBlock *Exit = onlyExitOf(*L, Flow))
      RoundCounter(*L, *Exit, Arguments, IsPositive).run();
  SmallVector<WeakTrackingVH> Unused(make_pointer_range(instructions(F)));
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
  for (Loop *L : Loops)
    if (const std::optional<CountedLoop> Counted = CountedLoop::of(*L))
      carryResults(*Counted);
}

} // namespace ferry
