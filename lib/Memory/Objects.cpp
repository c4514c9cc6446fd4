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
  const bool HasArrow = isPointee() && !Subscript && StringRef(Member.Path).starts_with(".");
  return {.argument = Name.argument, .path = Name.path + (HasArrow ? "->" + Member.Path.substr(1) : Member.Path)};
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
  return SeesDerived ? Address.target() : std::pair(Address.Type->Element, uint64_t{0});
}

const TypeLayout *MemoryObjects::hostTypeOf(const MemoryObject &Object) const {
  const MemoryObject &Owner = All[Object.Parent];
  if (!Owner.HostType)
    return nullptr;
  if (Owner.HostType == Owner.Type) // A `preload` has only the host's types.
    return Object.Type;
  const Atom &Via = *Object.Via;
  const Atom *OnHost = Object.isVirtualBase() ? Owner.HostType->virtualBaseAt(Via.Offset, Via.Type->Slot)
                                              : Owner.HostType->atomAt(Via.Offset);
  if (!OnHost || !agree(*OnHost, Via))
    return nullptr;
  if (Object.is(ObjectKind::Host))
    return targetOf(*OnHost).first;
  if (!Object.isPointee())
    return OnHost->Container;
  const TypeLayout *Element = Via.Type->Element;
  return !Element || !OnHost->Type->Element || Element->Fingerprint == OnHost->Type->Element->Fingerprint ? OnHost->Type
                                                                                                          : nullptr;
}

/// Whether the way to a pointer has already come through two objects of the type that it points to, as along a list.
bool MemoryObjects::isLinkOfChain(unsigned Parent, const Atom &Pointer) const {
  unsigned Alike = 0;
  for (unsigned Number = Parent; Number != abi::none; Number = All[Number].Parent)
    Alike += All[Number].isPointee() && All[Number].Via->Type->Element == Pointer.Type->Element;
  return Alike >= 2;
}

unsigned MemoryObjects::child(unsigned Parent, const Atom &Member) {
  assert(All[Parent].is(ObjectKind::Host) && "only a host object has addresses whose targets are known");
  const TypeLayout &Address = *Member.Type;
  const bool IsPointer = Address.is(TypeKind::Pointer);
  ObjectKind Kind =
      Address.is(TypeKind::Reference) || Address.is(TypeKind::VirtualBase) ? ObjectKind::Host : ObjectKind::Elements;
  if (IsPointer && isLinkOfChain(Parent, Member))
    Kind = ObjectKind::Unknown;
  else if (IsPointer && Address.Element && !Address.Element->is(TypeKind::Array) &&
           !Arrays.contains({Parent, Member.Offset}))
    Kind = ObjectKind::Host;
  // All pointers of one container lead to the same child. A virtual base is keyed by its slot, which is negative.
  const auto [Known, IsNew] = Children.try_emplace(
      {Parent, Kind == ObjectKind::Elements && !IsPointer ? Member.ContainerOffset : Member.Offset,
       Address.is(TypeKind::VirtualBase) ? Address.Slot : (2 * static_cast<int>(Kind)) + IsPointer});
  return IsNew ? Known->second = addChild(Parent, Member, Kind) : Known->second;
}

unsigned MemoryObjects::element(unsigned Pointee, const abi::Subscript &Subscript) {
  const MemoryObject &Whole = All[Pointee];
  const auto [Known, IsNew] =
      Subscripted.try_emplace({Whole.Parent, Whole.Via->Offset, Subscript.constant, Subscript.object, Subscript.offset,
                               Subscript.size, Subscript.is_signed});
  if (IsNew) {
    Known->second = addChild(Whole.Parent, *Whole.Via, ObjectKind::Host);
    All.back().Subscript = Subscript;
    All.back().Name.path += Subscript.object == abi::none ? "[" + std::to_string(Subscript.constant) + "]" : "[...]";
  }
  return Known->second;
}

unsigned MemoryObjects::unknownIn(unsigned Array) {
  const auto [Known, IsNew] = Unknowns.try_emplace(Array, All.size());
  if (IsNew)
    All.push_back({.TheKind = ObjectKind::Unknown, .Name = All[Array].Name});
  return Known->second;
}

unsigned MemoryObjects::addChild(unsigned Parent, const Atom &Member, ObjectKind Kind) {
  const MemoryObject &Owner = All[Parent];
  if (Kind == ObjectKind::Unknown) {
    All.push_back({.TheKind = Kind, .Name = Owner.nameOf(Member)});
    return All.size() - 1;
  }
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
