#include "Memory/PointsTo.h"

#include "Kernel/Markers.h"
#include "Memory/Offsets.h"
#include "Memory/Subarrays.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

/// Past this many objects, addresses lead nowhere.
static constexpr size_t MaxHostObjects = 4096;

PointsTo::PointsTo(const KernelSignature &Signature, const KernelCode &Code)
    : Layout(Code.Body->getDataLayout()), Classes(Signature.Classes), Objects(Signature, /*SeesDerived=*/true) {
  std::vector<Instruction *> InOrder;
  for (Function *F : Code.functions())
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(F))
      append_range(InOrder, make_pointer_range(*Block));
  do {
    Values.clear();
    std::erase_if(Contents, [&](const auto &Held) { return Objects[Held.first].isThreadsOwn(); });
    // Clean-up may have removed the thread's use of the root, so the body is told of it directly.
    for (const Function *F : {Code.Thread, Code.Body})
      flow(F->getArg(0), {{.Object = MemoryObjects::Root, .Offset = 0}});
    while (std::exchange(Changed, false) && !HasJoinedLinks)
      for (Instruction *I : InOrder)
        visit(*I);
  } while (std::exchange(HasJoinedLinks, false) || findArrays(InOrder));
}

bool PointsTo::staysInPointee(const Access &Use, const Pointee &Target) const {
  const TypeLayout &Type = *Objects[Target.Object].Type;
  const std::optional<uint64_t> Size = Use.constantSize();
  if (Target.HasLeft || Target.IsDowncast || (!Size && Target.Offset == 0))
    return false;
  if (Target.Offset && Size)
    return *Size <= Type.Size && static_cast<uint64_t>(*Target.Offset) <= Type.Size - *Size;
  const Atom *Member = Type.atomAt(Target.Anchor);
  return Member && Member->Type->is(TypeKind::Array) && Member->Type->Size < Type.Size;
}

/// Finds the raw pointers through which the code reaches more than one object. Returns whether there are new ones.
bool PointsTo::findArrays(ArrayRef<Instruction *> All) {
  bool Found = false;
  Gathered.clear();
  for (Instruction *I : All)
    for (const Access &Use : accessesOf(*I))
      for (const Pointee &Target : targets(*Use.Pointer)) {
        const MemoryObject &Object = Objects[Target.Object];
        if (Target.PastEnd)
          continue;
        if (Object.is(ObjectKind::Host) && Object.isPointee() && !Object.Subscript && !Object.Class &&
            !staysInPointee(Use, Target))
          Found |= Objects.takeAsArray(Object.Parent, *Object.Via);
        if (Object.isLevel())
          Gathered.insert(Target.Object);
        if (Object.Rows == abi::Rows::objects && !Target.View && !Target.IsDowncast &&
            (Target.HasLeft || Target.Where == Pointee::Blur::Anywhere ||
             (Target.Where == Pointee::Blur::None && Use.constantSize().value_or(Target.Anchor == 0 ? UINT64_MAX : 0) >
                                                         Object.held()->Size - Target.Anchor))) {
          Objects.takeRowsAsArrays(Target.Object);
          Found = true;
        }
      }
  return Found;
}

void PointsTo::add(Set &Into, const Pointee &New) {
  if (HasJoinedLinks) // The sets are stale.
    return;
  const auto Key = [](const Pointee &P) {
    return std::tie(P.Slot, P.Object, P.Anchor, P.Where, P.View, P.Lead, P.PastEnd, P.IsUnchecked, P.IsDowncast,
                    P.HasLeft);
  };
  auto *Known = find_if(Into, [&](const Pointee &P) { return Key(P) == Key(New); });
  if (Known != Into.end()) {
    if (Known->Offset && Known->Offset != New.Offset) {
      Known->Offset.reset();
      Changed = true;
    }
    return;
  }
  const MemoryObject &Object = Objects[New.Object];
  // A loop that counts bytes could go through very many places in a large element.
  constexpr long MostPlaces = 512;
  if (Object.is(ObjectKind::Elements) && New.Where != Pointee::Blur::Anywhere &&
      count_if(Into, [&](const Pointee &P) { return P.Slot == New.Slot && P.Object == New.Object; }) > MostPlaces)
    return add(Into, {.Slot = New.Slot, .Object = New.Object, .Where = Pointee::Blur::Anywhere});
  if (Object.Via &&
      any_of(Into, [&](const Pointee &P) { return P.Slot == New.Slot && Objects.joinLinks(P.Object, New.Object); })) {
    HasJoinedLinks = true;
    return;
  }
  Into.push_back(New);
  Changed = true;
}

void PointsTo::flow(const Value *To, const Set &From) {
  for (const Pointee &P : From)
    add(Values[To], P);
}

unsigned PointsTo::objectFor(ObjectKind Kind, const Value *Base) {
  if (const auto Known = ObjectsByBase.find(Base); Known != ObjectsByBase.end())
    return Known->second;
  const unsigned Number = ObjectsByBase[Base] = Objects.add(Kind, const_cast<Value *>(Base));
  if (const auto *Global = dyn_cast_or_null<GlobalVariable>(Base); Global && Global->hasInitializer())
    Contents[Number] = constantTargets(*Global->getInitializer());
  return Number;
}

std::optional<unsigned> PointsTo::virtualBase(const Pointee &Object, int64_t Slot) {
  const MemoryObject &Owner = Objects[Object.Object];
  const Atom *Base =
      Owner.is(ObjectKind::Host) && Object.Offset ? Owner.Type->virtualBaseAt(*Object.Offset, Slot) : nullptr;
  return Base ? std::optional(Objects.child(Object.Object, *Base)) : std::nullopt;
}

std::optional<unsigned> PointsTo::element(const Pointee &Start, const Value *Subscript) {
  using namespace PatternMatch;
  const MemoryObject &Whole = Objects[Start.Object];
  if ((!Whole.isPointee() && !Whole.is(ObjectKind::Elements)) || Whole.isLevel() || Whole.Subscript || Whole.Class ||
      Start.Offset != 0 || !Whole.held())
    return std::nullopt;
  abi::Subscript Found{.is_signed = !isa<ZExtInst>(Subscript)};
  auto *Number = const_cast<Value *>(Subscript);
  const APInt *Constant = nullptr;
  match(Number, m_ZExtOrSExt(m_Value(Number)));
  if (match(Number, m_APInt(Constant)))
    return Objects.element(Start.Object, {.constant = Constant->getSExtValue()});
  if (Value *Rest = nullptr;
      match(Number, m_CombineOr(m_Add(m_Value(Rest), m_APInt(Constant)), m_Sub(m_Value(Rest), m_APInt(Constant))))) {
    Found.constant = match(Number, m_Add(m_Value(), m_Value())) ? Constant->getSExtValue() : -Constant->getSExtValue();
    Number = Rest;
  }
  const auto *Load = dyn_cast<LoadInst>(Number);
  const Set Places = Load ? targets(Load->getPointerOperand()) : Set();
  if (Places.size() != 1 || !Objects[Places.front().Object].is(ObjectKind::Host) || !Places.front().Offset)
    return std::nullopt;
  Found.object = Places.front().Object;
  Found.offset = Places.front().Offset.value_or(0);
  Found.size = Layout.getTypeStoreSize(Load->getType());
  return Objects.element(Start.Object, Found);
}

std::pair<const Atom *, unsigned> PointsTo::levelAt(const Pointee &Target, std::optional<uint64_t> Size) {
  const MemoryObject &Object = Objects[Target.Object];
  const std::optional<uint64_t> Place = Gathered.empty() ? std::nullopt : Target.placeIn(Object);
  const Atom *Address = Place ? Object.held(Target.View)->atomAt(*Place) : nullptr;
  if (!Address || Address->Offset != Place || Address->Type->Size != Size ||
      (!Address->Type->isAddress() && !Address->Type->is(TypeKind::ElementCount)))
    return {};
  const unsigned Level = Objects.child(Target.Object, *Address, Target.View);
  return {isGathered(Level) ? Address : nullptr, Level};
}

const KernelClass &PointsTo::classAt(const Instruction &Marker) const { return Classes[constantArgument(&Marker, 1)]; }

std::optional<Pointee> PointsTo::derived(Pointee Base, const KernelClass &Class) {
  const MemoryObject &Object = Objects[Base.Object];
  if (!Object.Type)
    return Object.is(ObjectKind::Null) ? std::nullopt : std::optional(Base);
  const std::optional<uint64_t> Place = Base.placeIn(Object);
  if (!Place)
    return Base.PastEnd ? std::nullopt : std::optional(Pointee{.Object = Objects.unknownIn(Base.Object)});
  const TypeLayout &Type = *Object.held(Base.View);
  const Atom *Table = Type.atomAt(*Place);
  const bool IsOneObject = Object.is(ObjectKind::Host)
                               ? !Object.Class && !Object.Subscript && !Object.ByValue
                               : Object.Rows == abi::Rows::objects && !Base.View && !Base.HasLeft;
  if (!Table || Table->Whole || !IsOneObject) { // Its class is certain.
    const TypeLayout &Whole = Table && Table->Whole ? *Table->Whole : Type;
    return Whole.Name == Class.Type->Name && *Place - (Table ? Table->WholeOffset : 0) == Class.Place
               ? std::optional(Base)
               : std::nullopt;
  }
  if (!Class.Type->isKindOf(Type) || Class.Place < *Place)
    return std::nullopt;
  if (Object.is(ObjectKind::Host))
    return Pointee{.Object = Objects.derived(Base.Object, *Table, Class),
                   .Anchor = Class.Place,
                   .IsUnchecked = Base.IsUnchecked,
                   .Offset = Class.Place};
  Base.View = &Class;
  Base.Lead = Class.Place - *Place;
  Base.Anchor = Class.Place;
  return Base;
}

PointsTo::Set PointsTo::written(Instruction &I) {
  if (auto *Copy = dyn_cast<MemTransferInst>(&I)) {
    const auto *Length = dyn_cast<ConstantInt>(Copy->getLength());
    return read(Copy->getRawSource(), Length ? std::optional(Length->getZExtValue()) : std::nullopt);
  }
  return isa<StoreInst>(I) ? targets(I.getOperand(0)) : Set();
}

PointsTo::Set PointsTo::constantTargets(const Constant &C) {
  if (isa<ConstantPointerNull>(C))
    return {{.Object = objectFor(ObjectKind::Null, nullptr), .Offset = 0}};
  if (isa<Function>(C))
    return {{.Object = objectFor(ObjectKind::Function, &C), .Offset = 0}};
  if (isa<GlobalVariable>(C))
    return {{.Object = objectFor(ObjectKind::Constant, &C), .Offset = 0}};
  Set All;
  if (!isa<ConstantExpr, ConstantAggregate>(C))
    return All;
  const bool WasChanged = Changed;
  for (const Value *Operand : C.operand_values())
    for (Pointee P : constantTargets(*cast<Constant>(Operand))) {
      if (isa<ConstantAggregate>(C))
        P.Slot = AnySlot;
      else if (!cast<ConstantExpr>(C).isCast())
        P.Offset.reset();
      add(All, P);
    }
  Changed = WasChanged;
  return All;
}

PointsTo::Set PointsTo::targets(const Value *Pointer) {
  if (const auto *C = dyn_cast<Constant>(Pointer))
    return constantTargets(*C);
  return Values.lookup(Pointer);
}

/// Adds what the addresses in some bytes of a host object, or of an array, point to.
void PointsTo::readAddresses(const Pointee &Target, std::optional<uint64_t> Size, Set &Found) {
  const MemoryObject &Object = Objects[Target.Object];
  const TypeLayout *Type = Object.held(Target.View);
  const std::optional<uint64_t> Begin = Target.placeIn(Object);
  const bool IsArray = Object.is(ObjectKind::Elements);
  if (Target.PastEnd || (Type && Type->IsPlain) || (IsArray && Target.Where == Pointee::Blur::InMember))
    return;
  if (!Begin || !Size || Objects.pathCount() > MaxHostObjects || (IsArray && *Size > Type->Size - *Begin)) {
    if (IsArray)
      Found.push_back(
          {.Slot = Size && *Size <= sizeof(void *) ? 0 : AnySlot, .Object = Objects.unknownIn(Target.Object)});
    return;
  }
  for (const Atom &Member : Type->atomsIn(*Begin, *Begin + *Size)) {
    if (IsArray && Member.Type->is(TypeKind::Refused))
      Found.push_back({.Slot = *Size <= sizeof(void *) ? 0 : AnySlot, .Object = Objects.child(Target.Object, Member)});
    if (!Member.Type->isAddress() || Member.Offset < *Begin)
      continue;
    Pointee &Next = Found.emplace_back(Pointee{.Slot = Member.Offset - *Begin,
                                               .Object = Objects.child(Target.Object, Member, Target.View),
                                               .IsUnchecked = Target.IsUnchecked});
    const MemoryObject &Child = Objects[Next.Object];
    Next.Anchor = Child.Entrance;
    if (Member.Type->is(TypeKind::Reference) || Member.Type->is(TypeKind::Pointer) ||
        (Member.Type->is(TypeKind::DataPointer) && Child.mayHoldAddresses()))
      Next.Offset = Child.Entrance;
  }
}

PointsTo::Set PointsTo::read(const Value *Pointer, std::optional<uint64_t> Size) {
  Set Found;
  for (const Pointee &Target : targets(Pointer)) {
    if (Objects[Target.Object].Type) {
      readAddresses(Target, Size, Found);
      continue;
    }
    if (Objects[Target.Object].is(ObjectKind::Unknown)) {
      Found.push_back({.Slot = Size && *Size <= sizeof(void *) ? 0 : AnySlot, .Object = Target.Object});
      continue;
    }
    const auto Held = Contents.find(Target.Object);
    if (Held == Contents.end())
      continue;
    for (Pointee P : Held->second) {
      if (P.Slot == AnySlot || !Target.Offset)
        P.Slot = Size && *Size <= sizeof(void *) ? 0 : AnySlot;
      else if (P.Slot -= Target.Offset.value_or(0); P.Slot >= Size.value_or(INT64_MAX))
        continue;
      Found.push_back(P);
    }
  }
  return Found;
}

void PointsTo::write(const Value *Pointer, const Set &Stored) {
  if (Stored.empty())
    return;
  for (const Pointee &Target : targets(Pointer)) {
    if (!Objects[Target.Object].isThreadsOwn())
      continue;
    const auto *Local = dyn_cast<AllocaInst>(Objects[Target.Object].Base);
    constexpr uint64_t ToldApartInBlock = 1024;
    const uint64_t Size = Local ? bytesOf(*Local) : ToldApartInBlock;
    for (Pointee P : Stored) {
      const uint64_t At = P.Slot + Target.Offset.value_or(0);
      P.Slot = P.Slot != AnySlot && Target.Offset && At < Size ? At : AnySlot;
      add(Contents[Target.Object], P);
    }
  }
}

void PointsTo::visitCall(CallInst &Call) {
  if (auto *Copy = dyn_cast<MemTransferInst>(&Call))
    return write(Copy->getRawDest(), written(Call));
  if (auto *Fill = dyn_cast<MemSetInst>(&Call)) {
    write(Fill->getRawDest(), {{.Slot = AnySlot, .Object = objectFor(ObjectKind::Null, nullptr), .Offset = 0}});
    return;
  }
  if (isMarker(&Call, Marker::Allocate))
    flow(&Call, {{.Object = objectFor(ObjectKind::Arena, &Call), .Offset = 0}});
  if (isSubarrayMarker(&Call))
    flow(&Call, targets(Call.getArgOperand(0)));
  if (isMarker(&Call, Marker::Unchecked))
    for (Pointee P : targets(Call.getArgOperand(0))) {
      P.IsUnchecked = true;
      flow(&Call, {P});
    }
  if (isMarker(&Call, Marker::VirtualBase))
    for (const Pointee &P : targets(Call.getArgOperand(0)))
      if (const std::optional<unsigned> Base = virtualBase(P, static_cast<int64_t>(constantArgument(&Call, 1))))
        flow(&Call, {{.Object = *Base, .IsUnchecked = P.IsUnchecked, .Offset = 0}});
  if (isMarker(&Call, Marker::Element))
    for (const Pointee &P : targets(Call.getArgOperand(0)))
      if (const std::optional<unsigned> Element = element(P, Call.getArgOperand(1)))
        flow(&Call, {{.Object = *Element, .IsUnchecked = P.IsUnchecked, .Offset = 0}});
  if (isMarker(&Call, Marker::Derived))
    for (const Pointee &P : targets(Call.getArgOperand(0)))
      if (const std::optional<Pointee> Whole = derived(P, classAt(Call)))
        flow(&Call, {*Whole});
  if (isMarker(&Call, Marker::Variables))
    flow(&Call, {{.Object = MemoryObjects::Variables, .Offset = 0}});

  const Function *Callee = Call.getCalledFunction();
  if (!Callee || Callee->isDeclaration() || isTrusted(*Callee))
    return;
  for (const auto &[Parameter, Argument] : zip(Callee->args(), Call.args()))
    flow(&Parameter, targets(Argument));
  flow(&Call, Values.lookup(Callee));
}

static uint64_t offsetInAggregate(const DataLayout &Layout, Type *Aggregate, ArrayRef<unsigned> Path) {
  IRBuilder<> Builder(Aggregate->getContext());
  SmallVector<Value *> Indices = {Builder.getInt32(0)};
  for (const unsigned Index : Path)
    Indices.push_back(Builder.getInt32(Index));
  return Layout.getIndexedOffsetInType(Aggregate, Indices);
}

static bool isPlainStruct(const MemoryObject &Object, const KernelClass *View) {
  const TypeLayout *Held = Object.isLevel() || Object.isPointee() ? Object.held(View) : nullptr;
  return Held && Held->IsPlain && Held->is(TypeKind::Record);
}

void PointsTo::visitLoad(Instruction &I) {
  Set Loaded = read(I.getOperand(0), Layout.getTypeStoreSize(I.getType()));
  if (!I.getType()->isPointerTy() && !I.getType()->isAggregateType()) // It may as well be a number beside an address.
    erase_if(Loaded, [&](const Pointee &P) { return Objects[P.Object].is(ObjectKind::Unknown); });
  if (I.getType()->isFloatingPointTy() || (I.getType()->isIntegerTy() && I.getType()->getIntegerBitWidth() < 64))
    erase_if(Loaded, [&](const Pointee &P) { return Objects[P.Object].isLevel() && Objects[P.Object].Via->Loose; });
  for (const Pointee &Place : I.getType()->isPointerTy() ? targets(I.getOperand(0)) : Set())
    if (isPlainStruct(Objects[Place.Object], Place.View)) // A cast has led beyond the declared type.
      Loaded.push_back({.Object = Objects.unknownIn(Place.Object)});
  flow(&I, Loaded);
}

void PointsTo::visitAggregate(Instruction &I) {
  if (const auto *Insert = dyn_cast<InsertValueInst>(&I)) {
    Set Inserted = targets(I.getOperand(1));
    for (Pointee &P : Inserted)
      if (P.Slot != AnySlot)
        P.Slot += offsetInAggregate(Layout, I.getType(), Insert->getIndices());
    flow(&I, Inserted);
    return flow(&I, targets(I.getOperand(0)));
  }
  const uint64_t Begin = offsetInAggregate(Layout, I.getOperand(0)->getType(), cast<ExtractValueInst>(I).getIndices());
  for (Pointee P : targets(I.getOperand(0))) {
    if (P.Slot != AnySlot)
      P.Slot -= Begin;
    else if (!I.getType()->isAggregateType())
      P.Slot = 0;
    if (P.Slot < Layout.getTypeStoreSize(I.getType()) || (P.Slot == AnySlot && I.getType()->isAggregateType()))
      flow(&I, {P});
  }
}

void PointsTo::visit(Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Alloca:
    return flow(&I, {{.Object = objectFor(ObjectKind::Local, &I), .Offset = 0}});
  case Instruction::GetElementPtr:
    for (const Pointee &P : targets(I.getOperand(0)))
      flow(&I, displace(P, Objects[P.Object], cast<GEPOperator>(I), Layout));
    return;
  case Instruction::Load:
    return visitLoad(I);
  case Instruction::Store:
    return write(I.getOperand(1), targets(I.getOperand(0)));
  case Instruction::Call:
    return visitCall(cast<CallInst>(I));
  case Instruction::Ret:
    if (I.getNumOperands() > 0)
      flow(I.getFunction(), targets(I.getOperand(0)));
    return;
  case Instruction::InsertValue:
  case Instruction::ExtractValue:
    return visitAggregate(I);
  case Instruction::Select:
    flow(&I, targets(I.getOperand(1)));
    return flow(&I, targets(I.getOperand(2)));
  case Instruction::PHI:
  case Instruction::Freeze:
  case Instruction::BitCast:
  case Instruction::AddrSpaceCast:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
    for (const Value *Operand : I.operand_values())
      flow(&I, targets(Operand));
    return;
  case Instruction::Sub:
    if (isa<PtrToIntOperator>(I.getOperand(0)) && isa<PtrToIntOperator>(I.getOperand(1)))
      return; // The distance between two pointers points to nothing.
    [[fallthrough]];
  case Instruction::Add:
  case Instruction::And:
  case Instruction::Or:
    for (const Value *Operand : I.operand_values())
      for (Pointee P : targets(Operand)) {
        P.Offset.reset();
        if (Objects[P.Object].is(ObjectKind::Elements))
          std::tie(P.Where, P.Anchor) = std::pair(Pointee::Blur::Anywhere, 0);
        flow(&I, {P});
      }
    return;
  default:
    return;
  }
}

} // namespace ferry
