#include "Writes/Operation.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

static Type *bitsOf(Type *Held, IRBuilderBase &Builder) {
  return Builder.getIntNTy(Builder.GetInsertBlock()->getDataLayout().getTypeSizeInBits(Held));
}

Value *toWord(Value *V, IRBuilderBase &Builder) {
  return Builder.CreateZExt(Builder.CreateBitOrPointerCast(V, bitsOf(V->getType(), Builder)), Builder.getInt64Ty());
}

Value *fromWord(Value *Word, Type *Held, IRBuilderBase &Builder) {
  return Builder.CreateBitOrPointerCast(Builder.CreateTrunc(Word, bitsOf(Held, Builder)), Held);
}

Operation Operation::of(const AtomicRMWInst &Update) {
  using enum AtomicRMWInst::BinOp;
  const AtomicRMWInst::BinOp Used = Update.getOperation();
  for (const auto &[Atomic, Wins] : {std::pair(Min, CmpInst::ICMP_SLT), std::pair(Max, CmpInst::ICMP_SGT),
                                     std::pair(UMin, CmpInst::ICMP_ULT), std::pair(UMax, CmpInst::ICMP_UGT)})
    if (Used == Atomic)
      return {.TheKind = Kind::Choose, .Held = Update.getType(), .Wins = Wins};
  for (const auto &[Atomic, Own] : {std::pair(And, Kind::And), std::pair(Or, Kind::Or), std::pair(Xor, Kind::Xor)})
    if (Used == Atomic)
      return {.TheKind = Own, .Held = Update.getType()};
  assert(is_contained({Add, Sub, FAdd}, Used) && "the update does not commute");
  return {.TheKind = Kind::Add, .Held = Update.getType()};
}

bool Operation::prefersLess() const {
  if (Held->isIntegerTy())
    return ICmpInst::isLT(Wins) || ICmpInst::isLE(Wins);
  return is_contained({CmpInst::FCMP_OLT, CmpInst::FCMP_OLE}, CmpInst::getOrderedPredicate(Wins));
}

Constant *Operation::identity() const {
  const bool IsFloat = Held->isFloatingPointTy();
  switch (TheKind) {
  case Kind::Add:
    return IsFloat ? ConstantFP::getNegativeZero(Held) : Constant::getNullValue(Held);
  case Kind::Multiply:
  case Kind::All:
    return IsFloat ? ConstantFP::get(Held, 1) : ConstantInt::get(Held, 1);
  case Kind::And:
    return Constant::getAllOnesValue(Held);
  case Kind::MinNum:
  case Kind::MaxNum:
    return ConstantFP::getQNaN(Held);
  case Kind::Choose:
    break;
  default:
    return Constant::getNullValue(Held);
  }
  if (IsFloat)
    return ConstantFP::getInfinity(Held, /*Negative=*/!prefersLess());
  const unsigned Bits = Held->getIntegerBitWidth();
  const APInt Most = CmpInst::isSigned(Wins) ? APInt::getSignedMaxValue(Bits) : APInt::getMaxValue(Bits);
  return ConstantInt::get(Held, prefersLess() ? Most : ~Most);
}

Value *Operation::combine(Value *Old, Value *New, IRBuilderBase &Builder) const {
  const bool IsFloat = Held->isFloatingPointTy();
  switch (TheKind) {
  case Kind::Add:
    return IsFloat ? Builder.CreateFAdd(Old, New) : Builder.CreateAdd(Old, New);
  case Kind::Multiply:
    return IsFloat ? Builder.CreateFMul(Old, New) : Builder.CreateMul(Old, New);
  case Kind::And:
  case Kind::All:
    return Builder.CreateAnd(Old, New);
  case Kind::Or:
    return Builder.CreateOr(Old, New);
  case Kind::Xor:
    return Builder.CreateXor(Old, New);
  case Kind::MinNum:
    return Builder.CreateMinNum(Old, New);
  case Kind::MaxNum:
    return Builder.CreateMaxNum(Old, New);
  case Kind::Choose:
    return Builder.CreateSelect(Builder.CreateCmp(Wins, New, Old), New, Old);
  case Kind::Assign:
    break;
  }
  return New;
}

Value *Operation::rank(Value *V, IRBuilderBase &Builder) const {
  Value *Sign = Builder.getInt64(uint64_t{1} << (Held->getScalarSizeInBits() - 1));
  Value *Rising = toWord(V, Builder);
  if (Held->isFloatingPointTy()) {
    // The bits are a sign and a magnitude. Counting from the middle gives both zeros one rank.
    Value *Magnitude = Builder.CreateAnd(Rising, Builder.CreateNot(Sign));
    Rising = Builder.CreateAdd(
        Sign, Builder.CreateSelect(Builder.CreateICmpEQ(Rising, Magnitude), Magnitude, Builder.CreateNeg(Magnitude)));
  } else if (CmpInst::isSigned(Wins)) {
    Rising = Builder.CreateXor(Rising, Sign);
  }
  return prefersLess() ? Rising : Builder.CreateNot(Rising);
}

/// Tries to swap the combined value in until no other index has come between, or nothing is left to change.
static void applyInLoop(const Operation &Op, StoreInst &Store) {
  IRBuilder<> Builder(&Store);
  Value *Address = Store.getPointerOperand();
  Type *Bits = bitsOf(Op.Held, Builder);
  LoadInst *First = Builder.CreateAlignedLoad(Bits, Address, Store.getAlign());
  First->setAtomic(AtomicOrdering::Monotonic);

  BasicBlock *Before = Store.getParent();
  BasicBlock *Round = SplitBlock(Before, Store.getIterator());
  BasicBlock *Swap = SplitBlock(Round, Store.getIterator());
  BasicBlock *After = SplitBlock(Swap, Store.getIterator());
  Round->getTerminator()->eraseFromParent();
  Swap->getTerminator()->eraseFromParent();

  Builder.SetInsertPoint(Round);
  PHINode *Old = Builder.CreatePHI(Bits, 2);
  Value *New =
      Builder.CreateBitCast(Op.combine(Builder.CreateBitCast(Old, Op.Held), Store.getValueOperand(), Builder), Bits);
  Builder.CreateCondBr(Builder.CreateICmpEQ(Old, New), After, Swap);

  Builder.SetInsertPoint(Swap);
  Value *Tried = Builder.CreateAtomicCmpXchg(Address, Old, New, Store.getAlign(), AtomicOrdering::Monotonic,
                                             AtomicOrdering::Monotonic);
  Old->addIncoming(First, Before);
  Old->addIncoming(Builder.CreateExtractValue(Tried, 0), Swap);
  Builder.CreateCondBr(Builder.CreateExtractValue(Tried, 1), After, Round);
}

void Operation::applyAtomically(StoreInst &Store) const {
  if (is(Kind::Assign))
    return Store.setAtomic(AtomicOrdering::Monotonic);
  using enum AtomicRMWInst::BinOp;
  std::optional<AtomicRMWInst::BinOp> Instruction;
  if (is(Kind::Add))
    Instruction = Held->isIntegerTy() ? Add : FAdd;
  else if (is(Kind::And) || is(Kind::All))
    Instruction = And;
  else if (is(Kind::Or) || is(Kind::Xor))
    Instruction = is(Kind::Or) ? Or : Xor;
  else if (is(Kind::Choose) && Held->isIntegerTy() && CmpInst::isSigned(Wins))
    Instruction = prefersLess() ? Min : Max;
  else if (is(Kind::Choose) && Held->isIntegerTy())
    Instruction = prefersLess() ? UMin : UMax;

  if (Instruction)
    IRBuilder<>(&Store).CreateAtomicRMW(*Instruction, Store.getPointerOperand(), Store.getValueOperand(),
                                        Store.getAlign(), AtomicOrdering::Monotonic);
  else
    applyInLoop(*this, Store);
  Store.eraseFromParent();
}

} // namespace ferry
