#include "Memory/RowReads.h"

#include "Kernel/Markers.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

RowReads::RowReads(const KernelCode &Code, PointsTo &Pointers, ArrayRef<TracedAccess> Accesses, LeafPlanner &Planner,
                   LaunchValues &Values, RowPointers &Rows)
    : Objects(Pointers.objects()), Values(Values), Rows(Rows) {
  for (Instruction *I : Code.instructions())
    for (const Pointee &Seen : isMarker(I, Marker::Derived) ? Pointers.targets(I) : PointsTo::Set())
      if (Seen.View && Pointers.isGathered(Seen.Object))
        Planner.classOf(Seen.Object, *Seen.View, Seen.View->Place - Seen.Lead);
  for (const TracedAccess &Traced : Accesses)
    if (isa<LoadInst>(Traced.Use.instruction()))
      plan(Traced, Pointers, Planner);
}

void RowReads::plan(const TracedAccess &Traced, PointsTo &Pointers, LeafPlanner &Planner) {
  Read Found;
  for (const Pointee &Target : Traced.Targets) {
    const auto [Address, Level] = Pointers.levelAt(Target, Traced.Use.constantSize());
    if (!Address || Traced.Use.instruction().getType()->isFloatingPointTy()) {
      Found.HasOtherTargets |= !Objects[Target.Object].is(ObjectKind::Null);
      continue;
    }
    const uint32_t Source = Planner.sourceOf(Level, Target, *Address);
    auto *Known = find_if(Found.Origins, [&](const Origin &Some) {
      return Some.Level == Level && Some.Source == Source &&
             Some.Address->Offset - Some.Address->slot() == Address->Offset - Address->slot();
    });
    Origin &From = Known != Found.Origins.end() ? *Known : Found.Origins.emplace_back(Target, Address, Level, Source);
    if (!is_contained(From.Places, Address->Offset))
      From.Places.push_back(Address->Offset);
  }
  if (!Found.Origins.empty())
    Reads[cast<LoadInst>(&Traced.Use.instruction())] = std::move(Found);
}

bool RowReads::makesNeedless(const TracedAccess &Traced) const {
  auto *Load = dyn_cast<LoadInst>(&Traced.Use.instruction());
  const auto *Found = Load ? Reads.find(Load) : Reads.end();
  return Found != Reads.end() && Load->isSimple() && !Found->second.HasOtherTargets &&
         none_of(Found->second.Origins,
                 [](const Origin &From) { return From.Address->Type->is(TypeKind::ElementPointer); });
}

/// It cannot be a constant, since the real value must replace it in the code that is made from it too.
static Instruction *leaveOpen(Type *Held, IRBuilderBase &Builder) {
  return Builder.Insert(new FreezeInst(PoisonValue::get(Held)));
}

Value *RowReads::resultFor(Origin &From, LoadInst &Load, IRBuilderBase &Builder) {
  From.Entry = leaveOpen(Builder.getInt64Ty(), Builder);
  From.Number = leaveOpen(Builder.getInt64Ty(), Builder);
  const TypeLayout &Role = *From.Address->Type;
  const auto Read = [&](abi::Column Which) { return Rows.column(From.Level, Which, From.Entry, Builder); };
  if (Role.is(TypeKind::ElementCount))
    return Builder.CreateTrunc(Read(abi::Column::high), Load.getType());
  Value *Pointer = Rows.create(From.Level, From.Entry, From.Number, Builder);
  if (Role.is(TypeKind::EndPointer)) {
    // The size of the step shows that it is one of whole elements.
    Type *Element = ArrayType::get(Builder.getInt8Ty(), From.Address->Container->Element->Size);
    Pointer = Builder.CreateGEP(Element, Pointer, Read(abi::Column::high));
  } else if (Role.is(TypeKind::ElementPointer)) {
    Value *Distance = Builder.CreateSub(Builder.CreatePtrToInt(&Load, Builder.getInt64Ty()), Read(abi::Column::host));
    const uint64_t Size = From.Address->Container->Element->Size;
    Pointer = Builder.CreateGEP(ArrayType::get(Builder.getInt8Ty(), Size), Pointer,
                                Builder.CreateSDiv(Distance, Builder.getInt64(Size)));
  }
  return Builder.CreateBitOrPointerCast(Pointer, Load.getType());
}

void RowReads::replace() {
  for (auto &[Load, Found] : Reads) {
    const SmallVector<Use *> Uses(make_pointer_range(Load->uses()));
    IRBuilder<> Builder(Load->getNextNode());
    Builder.SetCurrentDebugLocation(Load->getDebugLoc());
    const bool IsCertain = Found.Origins.size() == 1 && !Found.HasOtherTargets;
    Value *Result = Found.HasOtherTargets ? Load : nullptr;
    for (Origin &From : Found.Origins) {
      From.IsMeant = IsCertain ? nullptr : leaveOpen(Builder.getInt1Ty(), Builder);
      Value *Own = resultFor(From, *Load, Builder);
      Value *Wins = From.IsMeant;
      // Two classes may have an address at the same place. An object has null in the other's entry.
      if (Result && From.Holder.View)
        Wins = Builder.CreateAnd(
            Wins, Builder.CreateIsNotNull(Rows.column(From.Level, abi::Column::host, From.Entry, Builder)));
      Result = Result ? Builder.CreateSelect(Wins, Own, Result) : Own;
    }
    for (Use *U : Uses)
      U->set(Result);
  }
}

Value *RowReads::isMeant(const Origin &From, Value *Pointer, Value *Place, IRBuilderBase &Builder) {
  const unsigned Holder = From.Holder.Object;
  Value *IsThere = Builder.getFalse();
  for (const uint64_t Some : From.Places)
    IsThere = Builder.CreateOr(Builder.CreateICmpEQ(Place, Builder.getInt64(Some)), IsThere);
  if (Objects[Holder].is(ObjectKind::Host))
    return IsThere;
  if (Objects[Holder].isLevel())
    return Builder.CreateAnd(IsThere, Rows.isIn(Holder, Pointer, Builder));
  Value *Offset = Rows.offsetIn(Holder, Pointer, Builder);
  if (Objects[Holder].isPointee())
    Offset = Builder.CreateAdd(Offset, Values.read({.kind = abi::ValueKind::lead, .source = Values.leafOf(Holder)},
                                                   Builder.getInt64Ty(), *Builder.GetInsertBlock()->getParent()));
  return Builder.CreateAnd(IsThere, Builder.CreateICmpULT(Offset, Values.bytesIn(Values.leafOf(Holder), Builder)));
}

/// Which of an element's slots begins at that place.
static Value *slotAt(Value *Place, ArrayRef<uint64_t> Slots, IRBuilderBase &Builder) {
  const uint64_t Step = Slots[1] - Slots[0];
  if (all_of(enumerate(Slots), [&](const auto &Slot) { return Slot.value() == Slots[0] + (Slot.index() * Step); }))
    return Builder.CreateBinaryIntrinsic(
        Intrinsic::umin,
        Builder.CreateUDiv(Builder.CreateSub(Place, Builder.getInt64(Slots[0])), Builder.getInt64(Step)),
        Builder.getInt64(Slots.size() - 1));
  Value *Number = Builder.getInt64(0);
  for (const uint64_t Slot : drop_begin(Slots))
    Number = Builder.CreateAdd(
        Number, Builder.CreateZExt(Builder.CreateICmpUGE(Place, Builder.getInt64(Slot)), Builder.getInt64Ty()));
  return Number;
}

void RowReads::findEntry(const Origin &From, LoadInst &Load) {
  IRBuilder<> Builder(From.IsMeant ? From.IsMeant : From.Entry);
  const unsigned Holder = From.Holder.Object;
  Value *Pointer = Load.getPointerOperand();
  const std::vector<uint64_t> Slots = Values.leaf(Values.leafOf(From.Level)).level.sources[From.Source].slots;
  auto [Entry, Number] = Rows.numbersIn(Holder, Pointer, Builder);

  Value *Whole =
      Builder.CreateMul(Rows.elementIn(Holder, Pointer, Builder), Builder.getInt64(Objects[Holder].held()->Size));
  Value *Place = Builder.CreateAdd(Builder.CreateSub(Rows.offsetIn(Holder, Pointer, Builder), Whole),
                                   Builder.getInt64(Objects[Holder].Entrance + From.Holder.Lead));
  if (Slots.size() > 1) {
    Value *Slot = From.Places.size() == 1 ? Builder.getInt64(find(Slots, From.Address->slot()) - Slots.begin())
                                          : slotAt(Place, Slots, Builder);
    for (Value **Some : {&Entry, &Number})
      *Some = Builder.CreateAdd(Builder.CreateMul(*Some, Builder.getInt64(Slots.size())), Slot);
  }
  Entry = Builder.CreateAdd(Entry, Rows.fact(From.Level, abi::RowFact::base, From.Source, Builder));
  Value *IsMeant = From.IsMeant ? isMeant(From, Pointer, Place, Builder) : nullptr;
  if (IsMeant)
    Entry = Builder.CreateSelect(IsMeant, Entry, Builder.getInt64(0));
  if (Objects[From.Level].IsLinked) // A narrow number shows that the offsets do not wrap.
    Number = Builder.CreateAnd(createMarker(Builder, Marker::Opaque, Entry->getType(), Entry), INT32_MAX);

  for (const auto &[Open, Found] : {std::pair(From.Entry, Entry), {From.Number, Number}, {From.IsMeant, IsMeant}})
    if (Open) {
      Open->replaceAllUsesWith(Found);
      Open->eraseFromParent();
    }
}

void RowReads::findEntries() {
  for (const auto &[Load, Found] : Reads)
    for (const Origin &From : Found.Origins)
      findEntry(From, *Load);
}

} // namespace ferry
