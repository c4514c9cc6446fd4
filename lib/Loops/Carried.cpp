#include "Loops/Carried.h"

using namespace llvm;

namespace ferry {

Carried::Carried(const CountedLoop &Counted, ReshapeRules Rules) : Phis(Counted.carried()), Counted(Counted) {
  for (const PHINode *Phi : Phis)
    Words += wordsIn(Phi->getType());
  constexpr unsigned MostWords = 16;
  std::optional<std::vector<Fold>> Found = findFolds(Counted);
  if (!Found || Words > MostWords)
    Obstacle = LoopNote{Remark::Kind::CarriesValue};
  else if (!Rules.ReordersSums && any_of(*Found, [](const Fold &F) { return F.Op.rounds(); }))
    Obstacle = LoopNote{Remark::Kind::OrderedSum};
  else
    Folds = std::move(*Found);
}

bool Carried::passesNans() const { return any_of(Folds, std::mem_fn(&Fold::passesNans)); }

/// Adds a carried value that takes the same paths as a fold's. Where that gets a new value, this gets `Fresh`. Without
/// `Fresh`, it notes whether any comparison has met a NaN.
unsigned Carried::mirror(const Fold &F, Constant *Start, Value *Fresh) {
  DenseMap<Value *, Value *> Mirrors;
  const std::function<Value *(Value *)> Mirror = [&](Value *V) -> Value * {
    if (Value *Known = Mirrors.lookup(V))
      return Known;
    if (!F.Chain.contains(V))
      return Fresh;
    IRBuilder<> Builder(cast<Instruction>(V));
    if (auto *Phi = dyn_cast<PHINode>(V)) {
      PHINode *Own = Builder.CreatePHI(Start->getType(), Phi->getNumIncomingValues());
      Mirrors[V] = Own;
      for (const auto &[From, Incoming] : zip(Phi->blocks(), Phi->incoming_values()))
        Own->addIncoming(Counted.L->contains(From) ? Mirror(Incoming) : Start, From);
      return Own;
    }
    auto &Select = *cast<SelectInst>(V);
    const auto [Old, New] = F.sidesOf(Select);
    const bool Watches = !Fresh && is_contained(F.Steps, &Select);
    Value *First = Mirror(Watches ? Old : Select.getTrueValue());
    Value *Second = Watches ? Builder.CreateFCmpUNO(Old, New) : Mirror(Select.getFalseValue());
    return Mirrors[V] =
               Watches ? Builder.CreateOr(First, Second) : Builder.CreateSelect(Select.getCondition(), First, Second);
  };
  Phis.push_back(cast<PHINode>(Mirror(F.Chain.front())));
  Words += wordsIn(Start->getType());
  return Phis.size() - 1;
}

void Carried::noteRounds(Type *Count) {
  IRBuilder<> Builder(&*Counted.L->getHeader()->getFirstInsertionPt());
  for (Fold &F : Folds) {
    if (F.Op.is(Operation::Kind::Assign) || F.Parts.size() > 1 || F.ZerosDiffer) // 0 stands for the start.
      F.Round = mirror(F, ConstantInt::get(Count, 0),
                       Builder.CreateAdd(Builder.CreateTrunc(Counted.Round, Count), ConstantInt::get(Count, 1)));
    if (F.passesNans())
      F.MetNan = mirror(F, Builder.getFalse(), nullptr);
  }
}

bool Carried::foldsInOrder() const {
  return !Obstacle && all_of(Folds, [](const Fold &F) {
    // A later part that has chosen nothing still holds the start, which must not win.
    if (F.Op.is(Operation::Kind::Assign))
      return F.IsAssignedInEachRound;
    return F.Extreme != Intrinsic::not_intrinsic || F.Steps.empty() ||
           (!F.passesNans() && (!F.Op.prefersLater() || (F.Parts.size() == 1 && !F.ZerosDiffer)));
  });
}

void Carried::useExtremeInstructions() {
  for (Fold &F : Folds) {
    if (F.Steps.empty() || F.Parts.size() > 1 || !F.Op.Held->isFloatingPointTy() || !all_of(F.Tests, IsaPred<CmpInst>))
      continue;
    if (F.passesNans())
      F.Extreme = F.Op.prefersLess() ? Intrinsic::minimum : Intrinsic::maximum;
    else
      F.Extreme = F.Op.prefersLess() ? Intrinsic::minimumnum : Intrinsic::maximumnum;
    for (SelectInst *Step : F.Steps)
      Step->replaceAllUsesWith(
          IRBuilder<>(Step).CreateBinaryIntrinsic(F.Extreme, Step->getTrueValue(), Step->getFalseValue()));
  }
}

bool Carried::allowReassociation() {
  bool HasAny = false;
  for (const Fold &F : Folds)
    for (Value *V : F.Chain)
      if (F.Op.rounds() && isa<FPMathOperator>(V)) {
        HasAny |= !isa<PHINode, SelectInst>(V) && !cast<Instruction>(V)->hasAllowReassoc();
        cast<Instruction>(V)->setHasAllowReassoc(true);
      }
  return HasAny;
}

Carried::Values Carried::startOfPart(Writer &W, ArrayRef<Value *> Start, Value *IsFirst) const {
  Values State(Start);
  for (const Fold &F : Folds)
    if (!F.chooses())
      State[F.Parts.front()] = W.CreateSelect(IsFirst, Start[F.Parts.front()], F.Op.identity());
  return State;
}

Carried::Values Carried::combine(Writer &W, ArrayRef<Value *> A, ArrayRef<Value *> B) const {
  Values Both(A);
  for (const Fold &F : Folds) {
    const unsigned Own = F.Parts.front();
    if (!F.chooses() || F.Extreme != Intrinsic::not_intrinsic) {
      Both[Own] = F.chooses() ? W.CreateBinaryIntrinsic(F.Extreme, A[Own], B[Own]) : F.Op.combine(A[Own], B[Own], W);
      continue;
    }
    Value *SecondWins = W.getInt1(F.Op.is(Operation::Kind::Assign));
    SmallVector<unsigned, 2> Chosen = F.Parts;
    if (F.Round) {
      SecondWins = W.CreateICmp(F.Op.prefersLater() ? CmpInst::ICMP_UGT : CmpInst::ICMP_ULT, B[*F.Round], A[*F.Round]);
      Chosen.push_back(*F.Round);
    }
    if (F.Op.is(Operation::Kind::Choose)) {
      const CmpInst::Predicate Beats =
          CmpInst::getStrictPredicate(F.passesNans() ? CmpInst::getOrderedPredicate(F.Op.Wins) : F.Op.Wins);
      SecondWins = W.CreateOr(W.CreateCmp(Beats, B[Own], A[Own]),
                              W.CreateAnd(W.CreateNot(W.CreateCmp(Beats, A[Own], B[Own])), SecondWins));
    }
    for (const unsigned Part : Chosen)
      Both[Part] = W.CreateSelect(SecondWins, B[Part], A[Part]);
    if (const std::optional<unsigned> Flag = F.MetNan)
      Both[*Flag] = W.CreateOr(A[*Flag], B[*Flag]);
  }
  return Both;
}

Value *Carried::doubt(Writer &W, ArrayRef<Value *> Start, ArrayRef<Value *> Result) const {
  Values Doubts;
  for (const Fold &F : Folds) {
    if (F.MetNan)
      Doubts.push_back(Result[*F.MetNan]);
    if (F.Extreme == Intrinsic::not_intrinsic)
      continue;
    Value *First = Start[F.Parts.front()];
    Value *Last = Result[F.Parts.front()];
    Doubts.push_back(W.CreateFCmpUNO(First, Last));
    // The instruction puts -0 below 0, where the loop saw a tie. A start that has never been beaten is right as it is.
    Value *MayBeTie = W.CreateICmpEQ(toWord(Last, W), toWord(ConstantFP::getZero(F.Op.Held, F.Op.prefersLess()), W));
    if (!F.Op.prefersLater())
      MayBeTie = W.CreateAnd(MayBeTie, W.CreateICmpNE(toWord(First, W), toWord(Last, W)));
    if (!F.ZerosDiffer) // Only the start can be -0.
      MayBeTie = W.CreateAnd(MayBeTie, W.CreateFCmpOEQ(First, Last));
    Doubts.push_back(MayBeTie);
  }
  return Doubts.empty() ? nullptr : W.CreateOr(Doubts);
}

} // namespace ferry
