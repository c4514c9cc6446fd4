#include "Loops/Fetch.h"

#include "Writes/Values.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

Value *originOf(Value *Pointer, Writer &W) {
  SmallVector<const Value *> Origins;
  getUnderlyingObjects(Pointer, Origins, nullptr, /*MaxLookup=*/0);
  return recompute(const_cast<Value *>(Origins.front()), W);
}

Value *Fetch::make(Writer &W, const Slice &Parts, Slice::Copies &Known, Value *Wanted) const {
  Value *Address = Slice::copy(Load.I->getOperand(0), Parts, Known, W);
  if (IsGuarded) {
    Value *Origin = originOf(Load.I->getOperand(0), W);
    Value *Offset = W.CreateSub(W.CreatePtrToInt(Address, W.getInt64Ty()), W.CreatePtrToInt(Origin, W.getInt64Ty()));
    Value *Size = factOfLaunch(W.K, abi::ValueKind::part_size, Load.Leaf, W);
    Value *Starts = W.CreateBinaryIntrinsic(Intrinsic::usub_sat, Size, W.getInt64(Load.Size - 1));
    Value *Inside =
        W.CreateICmpULT(W.CreateSub(Offset, factOfLaunch(W.K, abi::ValueKind::part_begin, Load.Leaf, W)), Starts);
    Value *IsAligned = W.CreateIsNull(W.CreateAnd(Offset, getLoadStoreAlignment(Load.I).value() - 1));
    Wanted = W.CreateAnd({Wanted, Inside, IsAligned});
  }
  return W.valueWhen(Wanted, [&] {
    Instruction *Early = Load.I->clone();
    Early->setOperand(0, Address);
    return W.Insert(Early);
  });
}

bool isNumber(const Touch &T) {
  Type *Held = getLoadStoreType(T.I);
  return T.Size <= sizeof(uint64_t) && (Held->isIntegerTy() || Held->isFloatingPointTy()) &&
         Held->getPrimitiveSizeInBits() == 8 * bit_floor(T.Size);
}

bool isFetchable(const Touch &T, const Nest &Code, const Loop &L) {
  const auto *Load = dyn_cast<LoadInst>(T.I);
  return Load && Load->isSimple() && T.Leaf != abi::none && isNumber(T) &&
         none_of(Code.touchesIn(L), [&](const Touch &Other) {
           return Other.Writes && Other.Leaf == T.Leaf && Code.mayPrecede(*Other.I, *T.I, &L);
         });
}

static bool canWait(const Touch &T, const Nest &Code, const Loop &L) {
  const auto *Store = dyn_cast<StoreInst>(T.I);
  return Store && Store->isSimple() && T.Leaf != abi::none && isNumber(T) &&
         none_of(Code.touchesIn(L), [&](const Touch &Other) {
           return &Other != &T && Other.Leaf == T.Leaf && Code.mayPrecede(*T.I, *Other.I, &L);
         });
}

bool followsCheck(const Instruction &I, const Nest &Code, const Loop *Within) {
  return any_of(Code.Body, [&](const BasicBlock &Block) {
    return (!Within || Within->contains(&Block)) && Code.endsInCheck(&Block) &&
           Code.mayPrecede(*Block.getTerminator(), I, Within);
  });
}

Fetches::Fetches(const Nest &Code, const CountedLoop &Counted) {
  const Loop &L = *Counted.L;
  const auto Judge = [&](Instruction &I) {
    if (&I == Counted.Round || !L.contains(&I) || any_of(Loads, [&](const Fetch &F) { return F.Load.I == &I; }))
      return Slice::Given;
    const bool DividesAnyway = (I.getOpcode() == Instruction::UDiv || I.getOpcode() == Instruction::URem) &&
                               isUniform(I.getOperand(1)) && Code.isInEachRound(I.getParent(), L) &&
                               !followsCheck(I, Code, &L);
    return Slice::isHarmless(I) || DividesAnyway ? Slice::Repeat : Slice::Refuse;
  };
  SmallVector<const Touch *> Candidates;
  for (const Touch &T : Code.touchesIn(L))
    if (Code.isInEachRound(T.block(), L))
      Candidates.push_back(&T);
  sort(Candidates, [&](const Touch *A, const Touch *B) {
    return std::pair(Code.Flow.Dominators[A->block()]->getLevel(), A) <
           std::pair(Code.Flow.Dominators[B->block()]->getLevel(), B);
  });
  const auto IsDense = [&](const Touch &T) {
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), L);
    return Along && Along->Stride == Polynomial::of(T.Size) && has_single_bit(T.Size);
  };
  constexpr unsigned MostWords = 16;
  for (const Touch *T : Candidates)
    if (words() < MostWords && isFetchable(*T, Code, L) && variesIn(T->Pointer, L) && Parts.add(T->Pointer, Judge)) {
      const bool IsGuarded = followsCheck(*T->I, Code, &L);
      Loads.push_back({.Load = *T, .IsGuarded = IsGuarded, .IsDense = !IsGuarded && IsDense(*T)});
    } else if (canWait(*T, Code, L) && IsDense(*T) && Parts.add(T->Pointer, Judge)) {
      Stores.push_back({.Load = *T, .IsDense = true});
    }

  constexpr unsigned Widest = 16;
  for (const Touch &T : Code.touchesIn(L)) {
    const bool IsListed =
        any_of(concat<Fetch>(Loads, Stores), [&](const Fetch &F) { return F.Load.I == T.I && F.IsDense; });
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), L);
    if (IsListed && Run != 1)
      Run = std::max<unsigned>(Run, Widest / T.Size);
    else if (T.Leaf != abi::none && (Along ? Along->Stride != Polynomial() : T.Writes && !T.I->isAtomic()))
      Run = 1;
  }
}

unsigned Fetches::words() const {
  unsigned Words = 0;
  for (const Fetch &F : Loads)
    Words += wordsIn(F.Load.I->getType());
  return Words;
}

} // namespace ferry
