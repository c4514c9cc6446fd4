#include "Memory/Comparisons.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;

/// The operands of a comparison or a subtraction of pointers, or two nulls.
static std::array<Value *, 2> comparedPointers(Instruction &I) {
  using namespace PatternMatch;
  Value *Left = nullptr;
  Value *Right = nullptr;
  if (match(&I, m_Sub(m_PtrToInt(m_Value(Left)), m_PtrToInt(m_Value(Right)))) ||
      (match(&I, m_ICmp(m_Value(Left), m_Value(Right))) && Left->getType()->isPointerTy()))
    return {Left, Right};
  return {};
}

static void replaceComparison(Instruction &I, Value *First, Value *Second) {
  IRBuilder<> Builder(&I);
  const auto *Compare = dyn_cast<ICmpInst>(&I);
  I.replaceAllUsesWith(Compare ? Builder.CreateICmp(Compare->getSignedPredicate(), First, Second)
                               : Builder.CreateSub(First, Second));
}

bool Comparisons::needsHostAddresses(const Crossing &C) const {
  const auto IsPointee = [&](unsigned Object) {
    return Pointers.object(Object).isPointee() || Pointers.object(Object).isLevel();
  };
  // A raw pointer has the host's address already, but the summary can describe it only as a number.
  if (any_of(concat<const unsigned>(C.Objects[0], C.Objects[1]), IsPointee) ||
      (C.MayBeHosts && (!C.Objects[0].empty() || !C.Objects[1].empty())))
    return true;
  // Two pointers that may point into the same set of arrays are taken for the ends of one range, and are left alone.
  return !C.Objects[0].empty() && !C.Objects[1].empty() && !std::ranges::is_permutation(C.Objects[0], C.Objects[1]);
}

void Comparisons::addCrossing(Instruction &I, const PointsTo::Set &First, const PointsTo::Set &Second,
                              Findings &Found) {
  Crossing C{.I = &I};
  std::array<bool, 2> MayBeTable{};
  std::array<bool, 2> IsTable{};
  for (const auto &[Side, Targets] : enumerate(std::array{&First, &Second}))
    for (const Pointee &Target : *Targets) {
      const MemoryObject &Object = Pointers.object(Target.Object);
      // No host object holds the address of a virtual base, but the token for it already compares as that would.
      if (Object.isVirtualBase())
        return;
      C.IsAlone[Side] &= Target.Object == Targets->front().Object;
      IsTable[Side] |= Object.is(ObjectKind::Constant);
      MayBeTable[Side] |= Object.Type && Object.IsConst && !Object.ByValue;
      if (Object.is(ObjectKind::Unknown) || Object.isLevel() != Pointers.isGathered(Target.Object))
        C.MayBeHosts = true;
      else if (Object.Via && !is_contained(C.Objects[Side], Target.Object))
        C.Objects[Side].push_back(Target.Object);
    }
  // The device has its own copy of a constant table, and does not know where the host's is. So it cannot tell whether
  // a const argument refers to that table.
  if ((IsTable[0] && MayBeTable[1] && !IsTable[1]) || (IsTable[1] && MayBeTable[0] && !IsTable[0]))
    Found.report(Problem::ComparedWithConstant, I);
  else if (needsHostAddresses(C))
    Crossings.push_back(std::move(C));
}

void Comparisons::addStore(StoreInst &Store) {
  Stored Found{.Store = &Store};
  for (const Pointee &Target : Pointers.targets(Store.getValueOperand()))
    if (Pointers.isGathered(Target.Object) && !is_contained(Found.Levels, Target.Object))
      Found.Levels.push_back(Target.Object);
  if (!Found.Levels.empty() && any_of(Pointers.targets(Store.getPointerOperand()),
                                      [&](const Pointee &Place) { return Pointers.object(Place.Object).Type; }))
    Stores.push_back(std::move(Found));
}

Comparisons::Comparisons(const KernelCode &Code, PointsTo &Pointers, const CallerLocals &Callers, LaunchValues &Values,
                         RowPointers &Rows, Findings &Found)
    : Pointers(Pointers), Values(Values), Rows(Rows) {
  for (Instruction *I : Code.instructions()) {
    if (auto *Store = dyn_cast<StoreInst>(I))
      addStore(*Store);
    const auto [Left, Right] = comparedPointers(*I);
    if (!Left || (!isa<ICmpInst>(I) && !I->getType()->isIntegerTy(64)))
      continue;
    const PointsTo::Set First = Pointers.targets(Left);
    const PointsTo::Set Second = Pointers.targets(Right);
    if (First.empty() || Second.empty())
      continue;
    const unsigned Object = First.front().Object;
    const MemoryObject &Only = Pointers.object(Object);
    const auto CountOf = [&](ObjectKind Kind) -> size_t {
      return count_if(concat<const Pointee>(First, Second),
                      [&](const Pointee &P) { return Pointers.object(P.Object).is(Kind); });
    };
    if (const size_t Blocks = CountOf(ObjectKind::Arena);
        Blocks != 0 && Blocks + CountOf(ObjectKind::Null) == First.size() + Second.size())
      OfBlocks.push_back(I);
    else if (((Only.Type && Only.isLevel() == Pointers.isGathered(Object)) ||
              Callers.isOwn(Only.Base, *I->getFunction())) &&
             all_of(concat<const Pointee>(First, Second), [&](const Pointee &P) { return P.Object == Object; }))
      OfOneObject.push_back({.I = I, .Object = Object});
    else
      addCrossing(*I, First, Second, Found);
  }
}

/// The pointer that the host's reference or container holds, as a number.
Value *Comparisons::startOnHost(unsigned Number, Function &F) {
  const MemoryObject &Object = Pointers.object(Number);
  if (Object.isPointee())
    return Values.read(Values.recordOfStart(Number), Type::getInt64Ty(F.getContext()), F);
  abi::Value Record = Values.recordOfBytes(Object.Parent, Object.Via->Offset, Object.Via->end());
  // The name tells this value from a copy of the same bytes, in which the address is replaced by the device's.
  Record.name.path += ".data()";
  return Values.read(Record, Type::getInt64Ty(F.getContext()), F);
}

/// A pointer past the end of one object may equal the start of another. The objects in `Likely` win such a tie.
Value *Comparisons::addressOnHost(Value *Pointer, SmallVector<unsigned, 2> Objects, ArrayRef<unsigned> Likely,
                                  bool IsAlone, IRBuilderBase &Builder) {
  Function &F = *Builder.GetInsertBlock()->getParent();
  std::ranges::partition(Objects, [&](unsigned Object) { return !is_contained(Likely, Object); });
  Value *Address = Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty());
  for (const unsigned Object : Objects) {
    if (Pointers.object(Object).isLevel()) {
      Value *OnHost = Rows.addressOnHost(Object, Pointer, Builder);
      Address = Builder.CreateSelect(Rows.isIn(Object, Pointer, Builder), OnHost, Address);
      continue;
    }
    Value *Distance = Values.offsetIn(Object, Pointer, F);
    if (Pointers.object(Object).isPointee()) {
      Address = IsAlone ? Builder.CreateAdd(startOnHost(Object, F), Distance) : Address;
      continue;
    }
    Value *Size = Pointers.object(Object).is(ObjectKind::Elements)
                      ? Values.bytesIn(Values.leafOf(Object), Builder)
                      : Builder.getInt64(Pointers.object(Object).Type->Size);
    Value *OnHost = Builder.CreateAdd(startOnHost(Object, F), Distance);
    Value *IsWithin =
        Builder.CreateICmpULE(Builder.CreateSub(Distance, Builder.getInt64(Values.offsetOf(Object, 0))), Size);
    Address = IsAlone ? OnHost : Builder.CreateSelect(IsWithin, OnHost, Address);
  }
  return Address;
}

void Comparisons::compareOnHost(const Crossing &C) {
  std::array<Value *, 2> Sides = comparedPointers(*C.I);
  if (!Sides[0])
    return;
  IRBuilder<> Builder(C.I);
  for (unsigned Side = 0; Side < 2; ++Side)
    Sides[Side] = addressOnHost(Sides[Side], C.Objects[Side], C.Objects[1 - Side], C.IsAlone[Side], Builder);
  replaceComparison(*C.I, Sides[0], Sides[1]);
}

void Comparisons::compareOffsets(const Within &C) {
  const auto [Left, Right] = comparedPointers(*C.I);
  if (!Left)
    return;
  IRBuilder<> Builder(C.I);
  Value *First = Rows.offsetIn(C.Object, Left, Builder);
  Value *Second = Rows.offsetIn(C.Object, Right, Builder);
  if (Pointers.object(C.Object).isLevel()) { // Mostly the two turn out to be of one row, and this folds away.
    const auto StartOfRow = [&](Value *Pointer) {
      return Rows.column(C.Object, abi::Column::host, Rows.entryOf(C.Object, Pointer, Builder), Builder);
    };
    Value *Start = StartOfRow(Left);
    First = Builder.CreateAdd(First, Builder.CreateSub(Start, StartOfRow(Right)));
  }
  replaceComparison(*C.I, First, Second);
}

void Comparisons::replace(ArenaPointers &Arena) {
  for (Instruction *I : OfBlocks)
    if (const auto [Left, Right] = comparedPointers(*I); Left) {
      IRBuilder<> Builder(I);
      const auto [First, Second] = Arena.asNumbers(Left, Right, Builder);
      replaceComparison(*I, First, Second);
    }
  for (const Within &C : OfOneObject)
    compareOffsets(C);
  for (const Crossing &C : Crossings)
    compareOnHost(C);
  for (const auto &[Store, Levels] : Stores) {
    IRBuilder<> Builder(Store);
    Value *Held = Store->getValueOperand();
    Value *OnHost = addressOnHost(Builder.CreateBitOrPointerCast(Held, Builder.getPtrTy()), Levels, {}, false, Builder);
    Store->setOperand(0, Builder.CreateBitOrPointerCast(OnHost, Held->getType()));
  }
}

} // namespace ferry
