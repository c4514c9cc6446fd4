#include "Memory/Objects.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

abi::Name MemoryObject::nameOf(uint64_t Begin, uint64_t End) const {
  const ArrayRef<Atom> Members = Type->atomsIn(Begin, End);
  const bool IsAllOfIt = Type->IsPlain && Members.size() == Type->atoms().size();
  return Members.empty() || (IsAllOfIt && Name.argument != abi::none) ? Name : nameOf(Members.front());
}

abi::Name MemoryObject::nameOf(const Atom &Member) const {
  const bool IsArray = is(Kind::Elements) && Rows != abi::Rows::objects;
  const bool HasArrow = !IsArray && !Subscript && (isLevel() || isPointee()) && !Name.is_empty() &&
                        StringRef(Member.Path).starts_with(".");
  return {.argument = Name.argument,
          .path = Name.path + (IsArray ? "[...]" : "") + (HasArrow ? "->" + Member.Path.substr(1) : Member.Path)};
}

MemoryObjects::MemoryObjects(const KernelSignature &Roots, bool SeesDerived) : SeesDerived(SeesDerived) {
  for (const auto &[Type, HostType] :
       {std::pair(Roots.DeviceRoot, Roots.HostRoot), std::pair(Roots.DeviceVariables, Roots.HostVariables)})
    All.push_back({.TheKind = ObjectKind::Host, .Type = Type, .HostType = HostType, .IsConst = true, .ByValue = true});
}

unsigned MemoryObjects::add(ObjectKind Kind, Value *Base) {
  All.push_back({.TheKind = Kind, .Base = Base});
  return All.size() - 1;
}

std::pair<const TypeLayout *, uint64_t> MemoryObjects::targetOf(const Atom &Address) const {
  if (Address.Type->is(TypeKind::DataPointer))
    return {Address.Container->Element, 0};
  return SeesDerived ? Address.target() : std::pair(Address.Type->Element, uint64_t{0});
}

const TypeLayout *MemoryObjects::hostTypeOf(const MemoryObject &Object, const KernelClass *View) const {
  const MemoryObject &Owner = All[Object.Parent];
  if (!Owner.HostType)
    return nullptr;
  const TypeLayout *Around = Owner.is(ObjectKind::Elements) ? Owner.HostType->Element : Owner.HostType;
  Around = View ? View->HostType : Around;
  // A `preload` has only the host's types, and a class that only another file defines has only the device's.
  if (!Around || Around == Owner.held(View))
    return Object.Type;
  const Atom &Via = *Object.Via;
  const Atom *OnHost =
      Object.isVirtualBase() ? Around->virtualBaseAt(Via.Offset, Via.Type->Slot) : Around->atomAt(Via.Offset);
  if (!OnHost || !agree(*OnHost, Via))
    return nullptr;
  if (Object.is(ObjectKind::Host))
    return targetOf(*OnHost).first;
  if (Object.Type->is(TypeKind::Container))
    return OnHost->Container;
  const TypeLayout *Element = Via.Type->Element;
  return !Element || !OnHost->Type->Element || Element->Fingerprint == OnHost->Type->Element->Fingerprint ? OnHost->Type
                                                                                                          : nullptr;
}

static bool leadsToOneObject(const Atom &Address) {
  return Address.Type->is(TypeKind::Pointer) || Address.Type->is(TypeKind::Reference);
}

/// The object that a pointer led to, if this is a base or a derived class of that.
unsigned MemoryObjects::entryOf(unsigned Number) const {
  while (All[Number].Class || All[Number].isVirtualBase())
    Number = All[Number].Parent;
  return Number;
}

/// Whether two objects could be rows of one level.
bool MemoryObjects::areAlike(unsigned First, unsigned Second) const {
  const auto Reached = [&](const MemoryObject &Object) -> const TypeLayout * {
    if (!Object.Via || Object.ByValue || Object.Subscript || (Object.is(ObjectKind::Elements) && !Object.isLevel()))
      return nullptr;
    return leadsToOneObject(*Object.Via) ? Object.Via->Type->Element : Object.Via->Container;
  };
  const TypeLayout *One = Reached(All[First]);
  const TypeLayout *Other = Reached(All[Second]);
  return One && Other && !One->IsPlain && One->Name == Other->Name &&
         leadsToOneObject(*All[First].Via) == leadsToOneObject(*All[Second].Via);
}

unsigned MemoryObjects::makeLinked(unsigned Object) {
  if (const MemoryObject &Old = All[Object]; !Old.isLevel()) {
    const Link From(Old.Parent, nullptr, Old.Via->Offset);
    Object = Levels.contains(From) ? Levels[From] : addLevel(From, *Old.Via);
  }
  All[Object].IsLinked = true;
  return Object;
}

bool MemoryObjects::joinLinks(unsigned Earlier, unsigned Later) {
  Earlier = entryOf(Earlier);
  Later = entryOf(Later);
  if (Earlier == Later || !areAlike(Earlier, Later))
    return false;
  if (All[Later].IsLinked && !All[Earlier].IsLinked)
    std::swap(Earlier, Later);
  // A kernel that takes just a step or two keeps an object for each, which it may then write.
  unsigned Steps = 0;
  bool Descends = false;
  for (unsigned Above = All[Later].Parent; Above != abi::none; Above = All[Above].Parent) {
    Steps += areAlike(Above, Later) && entryOf(Above) == Above;
    Descends |= Above == Earlier;
  }
  if (!All[Earlier].IsLinked && (!Descends || Steps < 2))
    return false;

  const unsigned Level = makeLinked(Earlier);
  All[Level].IsConst &= All[Later].IsConst;
  const unsigned Joining = makeLinked(Later);
  if (All[Joining].Name.path.size() < All[Level].Name.path.size())
    All[Level].Name = All[Joining].Name;
  for (unsigned &Target : make_second_range(Levels))
    Target = Target == Joining ? Level : Target;
  return true;
}

unsigned MemoryObjects::addLevel(const Link &From, const Atom &Member) {
  const auto [Parent, View, Slot] = From;
  const MemoryObject &Owner = All[Parent];
  MemoryObject &Level =
      All.emplace_back(MemoryObject{.TheKind = ObjectKind::Elements, .Parent = Parent, .Via = &Member});
  Level.Name = Owner.nameOf(Member);
  if (Member.Type->is(TypeKind::CodePointer)) {
    Level.Type = Member.Type;
    Level.Rows = abi::Rows::functions;
  } else if (leadsToOneObject(Member)) {
    Level.Type = Member.Type;
    Level.IsConst = Member.Type->ElementIsConst;
    const TypeLayout *Element = Member.Type->Element;
    Level.Rows = Element && !Element->is(TypeKind::Array) ? abi::Rows::objects : abi::Rows::arrays;
  } else {
    Level.Type = Member.Container;
    Level.IsConst =
        Level.Type->ElementIsConst || (Level.Type->ConstReachesElements && (Owner.IsConst || Member.IsConst));
    Level.Rows = abi::Rows::containers;
  }
  Level.HostType = hostTypeOf(Level, View);
  return Levels[From] = All.size() - 1;
}

unsigned MemoryObjects::levelAt(unsigned Parent, const Atom &Member, const KernelClass *View) {
  const Link From(Parent, View,
                  All[Parent].is(ObjectKind::Host) ? Member.Offset : All[Parent].held(View)->slotsLike(Member).front());
  return Levels.contains(From) ? Levels[From] : addLevel(From, Member);
}

unsigned MemoryObjects::child(unsigned Parent, const Atom &Member, const KernelClass *View) {
  const TypeLayout &Address = *Member.Type;
  if (Address.is(TypeKind::CodePointer) || Address.is(TypeKind::Refused))
    return unknownIn(Parent, &Member);
  if (All[Parent].is(ObjectKind::Elements))
    return levelAt(Parent, Member, View);
  assert(All[Parent].is(ObjectKind::Host) && "only the host's memory has addresses whose targets are known");
  if (const auto Level = Levels.find({Parent, nullptr, Member.Offset});
      Level != Levels.end() && leadsToOneObject(Member))
    return Level->second;

  const bool IsPointer = Address.is(TypeKind::Pointer);
  ObjectKind Kind =
      Address.is(TypeKind::Reference) || Address.is(TypeKind::VirtualBase) ? ObjectKind::Host : ObjectKind::Elements;
  if (IsPointer && Address.Element && !Address.Element->is(TypeKind::Array) &&
      !Arrays.contains({Parent, Member.Offset}))
    Kind = ObjectKind::Host;
  // All pointers of one container lead to the same child. A virtual base is keyed by its slot, which is negative.
  const auto [Known, IsNew] = Children.try_emplace(
      {Parent, Kind == ObjectKind::Elements && !IsPointer ? Member.ContainerOffset : Member.Offset,
       Address.is(TypeKind::VirtualBase) ? Address.Slot : (2 * static_cast<int>(Kind)) + IsPointer});
  if (!IsNew)
    return Known->second;
  const Atom *Via = &Member;
  if (Kind == ObjectKind::Elements && !IsPointer)
    Via = find_if(All[Parent].Type->atomsIn(Member.slot(), Member.slot() + Member.Container->Size),
                  [](const Atom &Some) { return Some.Type->is(TypeKind::DataPointer); });
  return Known->second = addChild(Parent, *Via, Kind);
}

unsigned MemoryObjects::derived(unsigned Base, const Atom &Table, const KernelClass &Class) {
  const auto [Known, IsNew] = Derived.try_emplace({Base, Table.Offset, &Class}, All.size());
  if (IsNew)
    All.push_back({.TheKind = ObjectKind::Host,
                   .Type = Class.Type,
                   .HostType = All[Base].HostType ? Class.HostType : nullptr,
                   .Parent = Base,
                   .Via = &Table,
                   .Entrance = Class.Place,
                   .Name = All[Base].Name,
                   .IsConst = All[Base].IsConst,
                   .IsBehindPointer = true,
                   .Class = &Class});
  return Known->second;
}

unsigned MemoryObjects::element(unsigned Pointee, const abi::Subscript &Subscript) {
  const MemoryObject &Whole = All[Pointee];
  const auto [Known, IsNew] =
      Subscripted.try_emplace({Whole.Parent, Whole.Via->Offset, Subscript.constant, Subscript.object, Subscript.offset,
                               Subscript.size, Subscript.is_signed});
  if (IsNew) {
    Known->second = addChild(Whole.Parent, *Whole.Via, ObjectKind::Host);
    All.back().Subscript = Subscript;
    All.back().IsConst = Whole.IsConst;
    All.back().IsBehindPointer = true;
    All.back().Name.path += Subscript.object == abi::none ? "[" + std::to_string(Subscript.constant) + "]" : "[...]";
  }
  return Known->second;
}

unsigned MemoryObjects::unknownIn(unsigned Parent, const Atom *Member) {
  const auto [Known, IsNew] = Unknowns.try_emplace({Parent, Member}, All.size());
  if (IsNew)
    All.push_back({.TheKind = ObjectKind::Unknown,
                   .Name = Member ? All[Parent].nameOf(*Member) : All[Parent].Name,
                   .Obstacle = Member && Member->Type->is(TypeKind::Refused) ? Member->Type : nullptr});
  return Known->second;
}

unsigned MemoryObjects::addChild(unsigned Parent, const Atom &Member, ObjectKind Kind) {
  const MemoryObject &Owner = All[Parent];
  MemoryObject &Object = All.emplace_back();
  Object.TheKind = Kind;
  Object.Parent = Parent;
  Object.Via = &Member;
  Object.Name = Owner.nameOf(Member);
  Object.IsBehindPointer = Owner.IsBehindPointer || Object.isPointee();
  if (Object.isVirtualBase()) {
    Object.Type = Member.Type->Element;
    Object.IsConst = Owner.IsConst || Member.IsConst;
    Object.ByValue = Owner.ByValue;
  } else if (Kind == ObjectKind::Host || Object.isPointee()) {
    std::tie(Object.Type, Object.Entrance) =
        Kind == ObjectKind::Host ? targetOf(Member) : std::pair(Member.Type, uint64_t{0});
    Object.IsConst = Member.Type->ElementIsConst;
    Object.ByValue = Member.Field && Member.Field->ByValue;
    if (const std::optional<unsigned> Argument = Member.Field ? Member.Field->Argument : std::nullopt)
      Object.Name = {.argument = *Argument, .path = {}};
  } else {
    Object.Type = Member.Container;
    Object.IsConst =
        Object.Type->ElementIsConst || (Object.Type->ConstReachesElements && (Owner.IsConst || Member.IsConst));
  }
  Object.HostType = hostTypeOf(Object);
  return All.size() - 1;
}

} // namespace ferry
