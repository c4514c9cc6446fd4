#include "Loops/Folds.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownFPClass.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ferry {

using FoldKind = Operation::Kind;

/// The operation that an instruction applies to its operand of that number, if it is associative and commutative.
static std::optional<Operation> operationOf(const Instruction &I, unsigned Operand) {
  const auto Of = [&](FoldKind Kind) { return Operation{.TheKind = Kind, .Held = I.getType()}; };
  if (I.getType()->isVectorTy())
    return std::nullopt;
  if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I))
    return Operation{.TheKind = FoldKind::Choose, .Held = I.getType(), .Wins = Extreme->getPredicate()};
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I)) {
    const Intrinsic::ID Which = Call->getIntrinsicID();
    if (Which == Intrinsic::minnum || Which == Intrinsic::maxnum)
      return Of(Which == Intrinsic::minnum ? FoldKind::MinNum : FoldKind::MaxNum);
    const bool Adds = (Which == Intrinsic::fmuladd || Which == Intrinsic::fma) && Operand == 2;
    return Adds ? std::optional(Of(FoldKind::Add)) : std::nullopt;
  }
  if (match(&I, m_LogicalOr()) || I.getOpcode() == Instruction::Or)
    return Of(FoldKind::Or);
  if (match(&I, m_LogicalAnd()) || I.getOpcode() == Instruction::And)
    return Of(FoldKind::And);
  switch (I.getOpcode()) {
  case Instruction::Sub:
  case Instruction::FSub:
    return Operand == 0 ? std::optional(Of(FoldKind::Add)) : std::nullopt;
  case Instruction::Add:
  case Instruction::FAdd:
    return Of(FoldKind::Add);
  case Instruction::Mul:
  case Instruction::FMul:
    return Of(FoldKind::Multiply);
  case Instruction::Xor:
    return Of(FoldKind::Xor);
  default:
    return std::nullopt;
  }
}

namespace {

class FoldFinder {
public:
  FoldFinder(const Loop &L, PHINode &Phi)
      : L(L), Phi(Phi), Next(Phi.getIncomingValueForBlock(L.getLoopLatch())),
        IsFlag(Phi.getType()->isIntegerTy(1) || (!Phi.use_empty() && all_of(Phi.users(), [](const User *U) {
                 return isa<TruncInst>(U) && U->getType()->isIntegerTy(1);
               }))) {}

  std::optional<Fold> run() {
    Type *Held = Phi.getType();
    if ((!Held->isIntOrPtrTy() && !Held->isFloatingPointTy()) || Held->getScalarSizeInBits() > 64 || !followUses())
      return std::nullopt;
    Found.IsAssignedInEachRound = !Found.Chain.contains(Next);
    if (Found.IsAssignedInEachRound && !Phi.use_empty())
      return std::nullopt;
    if (!all_of(drop_begin(Found.Chain), [&](Value *V) { return accept(*cast<Instruction>(V)); }) ||
        (Found.Steps.empty() && !Found.Tests.empty()))
      return std::nullopt;
    Found.Op = Op.value_or(Operation{.TheKind = FoldKind::Assign, .Held = Held});
    const auto OnlyServesTests = [&](Instruction *Cast) {
      return all_of(Cast->users(), [&](User *U) { return Found.Tests.contains(U); });
    };
    if (Found.chooses() && !all_of(Casts, OnlyServesTests))
      return std::nullopt;
    return std::move(Found);
  }

private:
  bool followUses() {
    Found.Chain.insert(&Phi);
    for (size_t Position = 0; Position < Found.Chain.size(); ++Position) { // NOLINT(modernize-loop-convert): it grows.
      Value *V = Found.Chain[Position];
      for (User *U : V->users()) {
        auto *I = cast<Instruction>(U);
        if (!L.contains(I) ? V != Next : isa<PHINode>(I) && I->getParent() == L.getHeader() && I != &Phi)
          return false;
        if (isa<CmpInst>(I) && !IsFlag)
          Found.Tests.insert(I);
        else if (L.contains(I))
          Found.Chain.insert(I);
      }
    }
    return true;
  }

  [[nodiscard]] bool isRunning(Value *V) const { return Found.Chain.contains(V); }

  bool settleOn(Operation New) {
    New.Held = Phi.getType();
    return std::exchange(Op, New).value_or(New) == New;
  }

  bool accept(Instruction &I) {
    const Operation Assigns{.TheKind = FoldKind::Assign, .Held = nullptr};
    if (isa<PHINode>(I))
      return all_of(I.operand_values(), [&](Value *V) { return isRunning(V); }) || settleOn(Assigns);
    if (auto *Select = dyn_cast<SelectInst>(&I); Select && !isRunning(Select->getCondition())) {
      if (isRunning(Select->getTrueValue()) && isRunning(Select->getFalseValue()))
        return true;
      return Found.Tests.empty() ? settleOn(Assigns) : acceptChoice(*Select);
    }
    // A sum may be widened for a step, and a `bool` is an `int` while it is combined.
    if (isa<FPExtInst, FPTruncInst, SExtInst, ZExtInst, TruncInst>(I)) {
      Casts.push_back(&I);
      return IsFlag ? !isa<SExtInst>(I) : I.getType()->getScalarSizeInBits() >= Phi.getType()->getScalarSizeInBits();
    }
    if (isa<CmpInst>(I)) {
      Casts.push_back(&I);
      return match(&I, m_SpecificICmp(CmpInst::ICMP_NE, m_Value(), m_Zero()));
    }

    const auto Running = make_filter_range(I.operands(), [&](const Use &U) { return isRunning(U); });
    const std::optional<Operation> Own = operationOf(I, Running.begin()->getOperandNo());
    if (!Own || !hasSingleElement(Running))
      return false;
    const auto IsTruth = [&](Value *V) {
      return isRunning(V) || V->getType()->isIntegerTy(1) ||
             (isa<ZExtInst>(V) && cast<ZExtInst>(V)->getSrcTy()->isIntegerTy(1));
    };
    if (IsFlag && (!is_contained({FoldKind::And, FoldKind::Or}, Own->TheKind) || !all_of(I.operand_values(), IsTruth)))
      return false;
    UsesIntrinsic |= Own->is(FoldKind::Choose);
    return settleOn(*Own) && (!UsesIntrinsic || Found.Tests.empty());
  }

  /// `new > old ? new : old`, in any spelling, and perhaps behind a further condition.
  bool acceptChoice(SelectInst &Step) {
    const auto [Old, New] = Found.sidesOf(Step);
    Value *Condition = Step.getCondition();
    Value *Left = nullptr;
    Value *Right = nullptr;
    if (New == Step.getTrueValue() && match(Condition, m_LogicalAnd(m_Value(Left), m_Value(Right)))) {
      Condition = isa<CmpInst>(Left) && Found.Tests.contains(Left) ? Left : Right;
      if (Found.Tests.contains(Left) == Found.Tests.contains(Right))
        return false;
      Found.Tests.insert(Step.getCondition());
    }
    auto *Test = dyn_cast<CmpInst>(Condition);
    if (!Test || !Found.Tests.contains(Test) || Test->isEquality())
      return false;
    CmpInst::Predicate Wins = New == Step.getTrueValue() ? Test->getPredicate() : Test->getInversePredicate();
    Left = Test->getOperand(0);
    Right = Test->getOperand(1);
    if (isa<SExtInst, ZExtInst>(Left) && Left != Old && Left != New && Left->getValueID() == Right->getValueID()) {
      if (isa<ZExtInst>(Left))
        Wins = ICmpInst::getUnsignedPredicate(Wins);
      Left = cast<Instruction>(Left)->getOperand(0);
      Right = cast<Instruction>(Right)->getOperand(0);
    }
    if (Left == Old) {
      std::swap(Left, Right);
      Wins = CmpInst::getSwappedPredicate(Wins);
    }
    if (Left != New || Right != Old || Phi.getType()->isPointerTy() ||
        is_contained({CmpInst::FCMP_ORD, CmpInst::FCMP_UNO}, Wins))
      return false;
    Found.Steps.push_back(&Step);
    if (isa<FCmpInst>(Test) && !Test->hasNoSignedZeros())
      Found.ZerosDiffer |= !CmpInst::isStrictPredicate(Wins) ||
                           !computeKnownFPClass(New, Step.getDataLayout(), fcNegZero).isKnownNeverNegZero();
    return settleOn({.TheKind = FoldKind::Choose, .Held = nullptr, .Wins = Wins});
  }

  const Loop &L;
  PHINode &Phi;
  Value *Next;
  bool IsFlag; ///< It holds a `bool`.
  bool UsesIntrinsic = false;
  std::optional<Operation> Op;
  SmallVector<Instruction *> Casts;
  Fold Found;
};

/// Tells whether one fold is assigned in just those rounds in which another chooses a new value.
struct CompanionTest {
  const Fold &Key;
  const Fold &Other;
  DenseSet<std::pair<Value *, Value *>> Seen;

  bool matches(Value *A, Value *B) {
    if (!Key.Chain.contains(A) || !Other.Chain.contains(B))
      return Key.Chain.contains(A) == Other.Chain.contains(B);
    if (A == Key.Chain.front() || B == Other.Chain.front())
      return A == Key.Chain.front() && B == Other.Chain.front();
    if (!Seen.insert({A, B}).second)
      return true;
    if (auto *First = dyn_cast<SelectInst>(A)) {
      auto *Second = dyn_cast<SelectInst>(B);
      return Second && First->getCondition() == Second->getCondition() &&
             matches(First->getTrueValue(), Second->getTrueValue()) &&
             matches(First->getFalseValue(), Second->getFalseValue());
    }
    auto *First = dyn_cast<PHINode>(A);
    auto *Second = dyn_cast<PHINode>(B);
    return First && Second && First->getParent() == Second->getParent() &&
           all_of(First->blocks(), [&](BasicBlock *From) {
             return matches(First->getIncomingValueForBlock(From), Second->getIncomingValueForBlock(From));
           });
  }
};

} // namespace

std::optional<std::vector<Fold>> findFolds(const CountedLoop &Counted) {
  std::vector<Fold> Folds;
  for (const auto &[Number, Phi] : enumerate(Counted.carried())) {
    std::optional<Fold> Found = FoldFinder(*Counted.L, *Phi).run();
    if (!Found)
      return std::nullopt;
    Folds.emplace_back(std::move(*Found)).Parts.push_back(Number);
  }

  const auto NextOf = [&](const Fold &F) {
    return cast<PHINode>(F.Chain.front())->getIncomingValueForBlock(Counted.L->getLoopLatch());
  };
  for (Fold &Key : make_filter_range(Folds, [](const Fold &F) { return !F.Tests.empty(); })) {
    // The outcome of a comparison with a running value may decide nothing but the fold and its companions.
    SmallPtrSet<Value *, 8> Decided(from_range, Key.Steps);
    Decided.insert_range(Key.Tests);
    for (Fold &Other : Folds)
      if (Other.Op.is(FoldKind::Assign) && !Other.Parts.empty() &&
          CompanionTest{.Key = Key, .Other = Other}.matches(NextOf(Key), NextOf(Other))) {
        Key.Parts.push_back(Other.Parts.pop_back_val());
        for (Value *V : Other.Chain)
          if (auto *Select = dyn_cast<SelectInst>(V);
              Select && !Key.Tests.contains(Select->getTrueValue()) && !Key.Tests.contains(Select->getFalseValue()))
            Decided.insert(V);
      }
    for (Value *Test : Key.Tests)
      if (!all_of(Test->users(), [&](User *U) { return Decided.contains(U); }))
        return std::nullopt;
  }
  erase_if(Folds, [](const Fold &F) { return F.Parts.empty(); });
  return Folds;
}

} // namespace ferry
