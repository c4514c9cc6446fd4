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

Value *Fetch::address(Writer &W, const Slice &Parts, Slice::Copies Known) const {
  return Slice::copy(getLoadStorePointerOperand(Load.I), Parts, Known, W);
}

Value *Fetch::load(Writer &W, const Slice &Parts, Slice::Copies Known) const {
  Value *Address = address(W, Parts, std::move(Known));
  Value *Wanted = W.getTrue();
  if (IsGuarded) {
    Value *Origin = originOf(Load.I->getOperand(0), W);
    Value *Offset = W.CreateSub(W.CreatePtrToInt(Address, W.getInt64Ty()), W.CreatePtrToInt(Origin, W.getInt64Ty()));
    Value *Size = factOfLaunch(W.K, abi::ValueKind::part_size, Load.Leaf, W);
    Value *Starts = W.CreateBinaryIntrinsic(Intrinsic::usub_sat, Size, W.getInt64(Load.Size - 1));
    Value *Inside =
        W.CreateICmpULT(W.CreateSub(Offset, factOfLaunch(W.K, abi::ValueKind::part_begin, Load.Leaf, W)), Starts);
    Value *IsAligned = W.CreateIsNull(W.CreateAnd(Offset, getLoadStoreAlignment(Load.I).value() - 1));
    Wanted = W.CreateAnd(Inside, IsAligned);
  }
  return W.valueWhen(Wanted, [&] {
    Instruction *Early = Load.I->clone();
    Early->setOperand(0, Address);
    return W.Insert(Early);
  });
}

static Align alignmentOfRun(Instruction &Access, unsigned Length) {
  constexpr uint64_t Widest = 16;
  return Align(
      std::min(Length * Access.getDataLayout().getTypeStoreSize(getLoadStoreType(&Access)).getFixedValue(), Widest));
}

/// With the array's start aligned too, no subscript can wrap around within the run.
Value *Fetch::isAligned(Writer &W, Value *Address, unsigned Length) const {
  Value *Origin = originOf(getLoadStorePointerOperand(Load.I), W);
  Value *Both = W.CreateOr(W.CreatePtrToInt(Address, W.getInt32Ty()), W.CreatePtrToInt(Origin, W.getInt32Ty()));
  return W.CreateIsNull(W.CreateAnd(Both, alignmentOfRun(*Load.I, Length).value() - 1));
}

Writer::Values Fetch::loadAligned(Writer &W, Value *Address, unsigned Length) const {
  LoadInst *Whole =
      W.CreateAlignedLoad(FixedVectorType::get(Load.I->getType(), Length), Address, alignmentOfRun(*Load.I, Length));
  Whole->copyMetadata(*Load.I, {LLVMContext::MD_tbaa, LLVMContext::MD_invariant_load});
  Writer::Values Elements;
  for (const unsigned Number : seq(Length))
    Elements.push_back(W.CreateExtractElement(Whole, Number));
  return Elements;
}

Writer::Values Fetch::loadRuns(Writer &W, const Slice &Parts, ArrayRef<ArrayRef<Slice::Copies>> Runs) const {
  const auto OneByOne = [&] {
    Writer::Values All;
    for (const ArrayRef<Slice::Copies> Run : Runs)
      for (const Slice::Copies &Known : Run)
        All.push_back(load(W, Parts, Known));
    return All;
  };
  const unsigned Length = Runs.front().size();
  if (Length == 1 || !IsDense)
    return OneByOne();
  const auto ByRuns = [&] {
    Writer::Values All;
    for (const ArrayRef<Slice::Copies> Run : Runs)
      append_range(All, loadAligned(W, address(W, Parts, Run.front()), Length));
    return All;
  };
  Value *IsAligned = isAligned(W, address(W, Parts, Runs.front().front()), Length);
  if (Load.Size >= sizeof(uint32_t) || Length * Load.Size % sizeof(uint32_t) != 0)
    return W.either(IsAligned, ByRuns, OneByOne);

  // Narrow elements stay packed until they are used, or else each would take a register.
  auto *Packed = FixedVectorType::get(Load.I->getType(), sizeof(uint32_t) / Load.Size);
  const auto Pack = [&](ArrayRef<Value *> Elements) {
    Writer::Values Words;
    while (!Elements.empty()) {
      Value *Word = PoisonValue::get(Packed);
      for (const unsigned Number : seq(Packed->getNumElements()))
        Word = W.CreateInsertElement(Word, Elements.consume_front(), Number);
      Words.push_back(W.CreateBitCast(Word, W.getInt32Ty()));
    }
    return Words;
  };
  Writer::Values All;
  for (Value *Word : W.either(IsAligned, [&] { return Pack(ByRuns()); }, [&] { return Pack(OneByOne()); }))
    for (const unsigned Number : seq(Packed->getNumElements()))
      All.push_back(W.CreateExtractElement(W.CreateBitCast(Word, Packed), Number));
  return All;
}

void Fetch::storeRun(Writer &W, const Slice &Parts, ArrayRef<Slice::Copies> Run, ArrayRef<Value *> Held) const {
  const auto OneByOne = [&] {
    for (const auto &[Known, Element] : zip(Run, Held))
      W.CreateAlignedStore(Element, address(W, Parts, Known), getLoadStoreAlignment(Load.I))->copyMetadata(*Load.I);
  };
  if (Run.size() == 1 || !IsDense)
    return OneByOne();
  Value *Address = address(W, Parts, Run.front());
  const auto AtOnce = [&] {
    Value *Whole = PoisonValue::get(FixedVectorType::get(Held.front()->getType(), Run.size()));
    for (const auto &[Number, Element] : enumerate(Held))
      Whole = W.CreateInsertElement(Whole, Element, Number);
    W.CreateAlignedStore(Whole, Address, alignmentOfRun(*Load.I, Run.size()))->copyMetadata(*Load.I);
  };
  W.when(isAligned(W, Address, Run.size()), AtOnce, OneByOne);
}

bool isNumber(const Touch &T) {
  Type *Held = getLoadStoreType(T.I);
  return T.Size <= sizeof(uint64_t) && (Held->isIntegerTy() || Held->isFloatingPointTy()) &&
         Held->getPrimitiveSizeInBits() == 8 * bit_floor(T.Size);
}

static bool isDense(const Touch &T, const Nest &Code, const Loop &L) {
  const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), L);
  return Along && Along->Stride == Polynomial::of(T.Size);
}

bool isFetchable(const Touch &T, const Nest &Code, const Loop &L) {
  const auto *Load = dyn_cast<LoadInst>(T.I);
  return Load && Load->isSimple() && T.Leaf != abi::none && isNumber(T) &&
         none_of(Code.touchesIn(L), [&](const Touch &Other) {
           return Other.Writes && Other.Leaf == T.Leaf && Nest::mayPrecede(*Other.I, *T.I, &L);
         });
}

static bool canWait(const Touch &T, const Nest &Code, const Loop &L) {
  const auto *Store = dyn_cast<StoreInst>(T.I);
  return Store && Store->isSimple() && T.Leaf != abi::none && isNumber(T) &&
         none_of(Code.touchesIn(L), [&](const Touch &Other) {
           return &Other != &T && Other.Leaf == T.Leaf && Nest::mayPrecede(*T.I, *Other.I, &L);
         });
}

bool followsCheck(const Instruction &I, const Nest &Code, const Loop *Within) {
  return any_of(Code.Body, [&](const BasicBlock &Block) {
    return (!Within || Within->contains(&Block)) && Code.endsInCheck(&Block) &&
           Nest::mayPrecede(*Block.getTerminator(), I, Within);
  });
}

Fetches::Fetches(const Nest &Code, const CountedLoop &Counted, bool IsOverIndices) {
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
  constexpr unsigned MostWords = 16;
  for (const Touch *T : Candidates)
    if (words() < MostWords && isFetchable(*T, Code, L) && variesIn(T->Pointer, L) && Parts.add(T->Pointer, Judge)) {
      const bool IsGuarded = followsCheck(*T->I, Code, &L);
      Loads.push_back({.Load = *T, .IsGuarded = IsGuarded, .IsDense = !IsGuarded && isDense(*T, Code, L)});
    } else if (canWait(*T, Code, L) && isDense(*T, Code, L) && Parts.add(T->Pointer, Judge)) {
      Stores.push_back({.Load = *T, .IsDense = true});
    }

  for (Fetch &F : Loads)
    F.IsLikelyCached =
        none_of(seq<unsigned>(abi::max_rank),
                [&](unsigned Dimension) { return variesWith(F.Load.Pointer, Dimension); }) &&
        none_of(F.Load.I->users(), [&](User *U) { return Parts.Steps.contains(cast<Instruction>(U)); }) &&
        !IsOverIndices;
  chooseRun(Code, L);
}

void Fetches::chooseRun(const Nest &Code, const Loop &L) {
  constexpr unsigned Widest = 16;
  unsigned Longest = Widest; // Neighbouring threads should not be more than two loads apart in any array.
  for (const Fetch &F : concat<Fetch>(Loads, Stores))
    Longest = std::min<unsigned>(Longest, F.IsDense ? Widest / F.Load.Size * 2 : Widest);
  // A level's lists of subscripts tend to be short and to start anywhere, so most rounds would fall outside the runs.
  const bool ReadsRow =
      any_of(Loads, [&](const Fetch &F) { return F.IsDense && Code.K.Arguments.Leaves[F.Load.Leaf].is_level(); });
  for (const Touch &T : Code.touchesIn(L)) {
    const bool IsListed =
        any_of(concat<Fetch>(Loads, Stores), [&](const Fetch &F) { return F.Load.I == T.I && F.IsDense; });
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), L);
    if (IsListed && Run != 1)
      Run = std::clamp<unsigned>(Widest / T.Size, Run, Longest);
    else if (T.Leaf != abi::none &&
             (Along ? Along->Stride != Polynomial() : ReadsRow || (T.Writes && !T.I->isAtomic())))
      Run = 1;
  }
}

unsigned Fetches::words() const {
  unsigned Words = 0;
  for (const Fetch &F : Loads)
    Words += Run > 1 && F.IsLikelyCached ? 0 : wordsIn(F.Load.I->getType());
  return Words;
}

} // namespace ferry
