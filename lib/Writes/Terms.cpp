#include "Writes/Terms.h"

#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

Value *Term::stride(IRBuilderBase &Builder) const {
  Value *Product = Builder.getInt64(Scale);
  for (const auto &[Factor, IsSigned] : Factors)
    Product =
        Builder.CreateMul(Builder.CreateIntCast(recompute(Factor, Builder), Product->getType(), IsSigned), Product);
  return Product;
}

Value *Term::value(IRBuilderBase &Builder) const {
  Value *Number = isRegular(Of.Number) ? recompute(Of.Number, Builder) : Of.Number;
  Number = Builder.CreateIntCast(Number, Builder.getInt64Ty(), Of.IsSigned);
  return Builder.CreateMul(Number, stride(Builder));
}

TermSum TermFinder::termsOf(const Term &Whole) {
  TermSum Sum;
  add(Whole, Sum);
  return Sum;
}

bool TermFinder::areSame(ArrayRef<Term> Some, ArrayRef<Term> Others, bool ButForTheNumber) const {
  const auto IsSame = [&](const Widened &A, const Widened &B) { return isSameValue(A.Number, B.Number, Arguments); };
  return std::ranges::equal(Some, Others, [&](const Term &A, const Term &B) {
    return A.Scale == B.Scale && (ButForTheNumber || IsSame(A.Of, B.Of)) &&
           std::ranges::equal(A.Factors, B.Factors, IsSame);
  });
}

void TermFinder::add(Term T, TermSum &Sum) {
  const auto AddPart = [&](Value *Part, int64_t By = 1) {
    Term Inner = T;
    Inner.Of.Number = Part;
    Sum.IsAmbiguous |= MulOverflow(T.Scale, By, Inner.Scale) != 0 || --EffortLeft < 0;
    if (!Sum.IsAmbiguous)
      add(Inner, Sum);
  };
  if (const auto *Known = dyn_cast<ConstantInt>(T.Of.Number); Known && T.Factors.empty()) {
    Sum.Constant += static_cast<int64_t>(Known->getSExtValue() * static_cast<uint64_t>(T.Scale));
    return;
  }
  auto *I = dyn_cast<Instruction>(T.Of.Number);
  if (!I || isUniform(I))
    return Sum.Uniform.push_back(T);
  if (!T.Factors.empty() && isRegular(I))
    return Sum.Regular.push_back(T);

  const unsigned Other = I->isCommutative() && isa<ConstantInt>(I->getOperand(0)) ? 1 : 0;
  const auto *Number = I->isBinaryOp() ? dyn_cast<ConstantInt>(I->getOperand(1 - Other)) : nullptr;
  const unsigned Opcode = I->getOpcode();
  if (Opcode == Instruction::Add || Opcode == Instruction::Sub) {
    AddPart(I->getOperand(0));
    AddPart(I->getOperand(1), Opcode == Instruction::Add ? 1 : -1);
  } else if (isa<SExtInst, ZExtInst>(I)) {
    T.Of.IsSigned = isa<SExtInst>(I);
    AddPart(I->getOperand(0));
  } else if (Number && (Opcode == Instruction::Mul || (Opcode == Instruction::Shl && Number->getZExtValue() < 32))) {
    AddPart(I->getOperand(Other),
            Opcode == Instruction::Mul ? Number->getSExtValue() : int64_t{1} << Number->getZExtValue());
  } else if (Opcode == Instruction::Mul && any_of(I->operand_values(), isUniform)) {
    const unsigned Varying = isUniform(I->getOperand(0)) ? 1 : 0;
    T.Factors.push_back({I->getOperand(1 - Varying), T.Of.IsSigned});
    AddPart(I->getOperand(Varying));
  } else if (isMarker(I, Marker::Opaque)) {
    AddPart(I->getOperand(0));
  } else if (isRegular(I)) {
    Sum.Regular.push_back(T);
  } else {
    Sum.Irregular.push_back(T);
    if (isa<PHINode, SelectInst>(I))
      addChoice(T, Sum);
  }
}

/// A pointer that walks along a row is a phi, whose first value names the row.
void TermFinder::addChoice(const Term &T, TermSum &Sum) {
  auto &Choice = *cast<Instruction>(T.Of.Number);
  if (!Entered.insert(&Choice).second) {
    ++Cycles;
    return;
  }
  std::optional<SmallVector<Term, 2>> Common;
  bool GoesBack = false;
  bool Differ = false;
  for (Value *Arm : drop_begin(Choice.operand_values(), isa<SelectInst>(Choice))) {
    TermSum Own;
    const unsigned Before = Cycles;
    add({.Of = {Arm, T.Of.IsSigned}, .Scale = T.Scale, .Factors = T.Factors}, Own);
    GoesBack |= Own.Constant < 0 || !Own.Uniform.empty();
    Sum.IsAmbiguous |= Own.IsAmbiguous;
    erase_if(Own.Regular, [&](const Term &Some) { return Some.Factors.empty() && Some.Scale == T.Scale; });
    if (Cycles != Before && Own.Regular.empty())
      continue;
    Differ |= Common && !areSame(*Common, Own.Regular);
    if (!Common || Common->empty())
      Common = Own.Regular;
  }
  Entered.erase(&Choice);
  if (Common && !Common->empty()) {
    Sum.IsAmbiguous |= Differ || GoesBack;
    append_range(Sum.Regular, *Common);
  }
}

} // namespace ferry
