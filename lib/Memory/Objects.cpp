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

MemoryObjects::MemoryObjects(const TypeLayout &HostRoot, const TypeLayout &DeviceRoot, bool SeesDerived)
    : SeesDerived(SeesDerived) {
  All.push_back(
      {.TheKind = ObjectKind::Host, .Type = &DeviceRoot, .HostType = &HostRoot, .IsConst = true, .ByValue = true});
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
  return Object.is(ObjectKind::Host) ? targetOf(*OnHost).first : OnHost->Container;
}

unsigned MemoryObjects::child(unsigned Parent, const Atom &Member) {
  assert(All[Parent].is(ObjectKind::Host) && "only a host object has addresses whose targets are known");
  const bool IsReference = Member.Type->is(TypeKind::Reference);
  const bool IsBase = Member.Type->is(TypeKind::VirtualBase);
  // All pointers of one container lead to the same child. A virtual base is keyed by its slot, which is negative.
  const auto [Known, IsNew] =
      Children.try_emplace({Parent, IsReference || IsBase ? Member.Offset : Member.ContainerOffset,
                            IsBase ? Member.Type->Slot : IsReference},
                           All.size());
  if (!IsNew)
    return Known->second;

  const MemoryObject &Owner = All[Parent];
  MemoryObject &Object = All.emplace_back();
  Object.Parent = Parent;
  Object.Via = &Member;
  Object.Name = Owner.nameOf(Member);
  if (IsBase) {
    Object.TheKind = ObjectKind::Host;
    Object.Type = Member.Type->Element;
    Object.IsConst = Owner.IsConst || Member.IsConst;
    Object.ByValue = Owner.ByValue;
  } else if (IsReference) {
    Object.TheKind = ObjectKind::Host;
    std::tie(Object.Type, Object.Entrance) = targetOf(Member);
    Object.IsConst = Member.Type->ElementIsConst;
    Object.ByValue = Member.Field && Member.Field->ByValue;
    if (const std::optional<unsigned> Argument = Member.Field ? Member.Field->Argument : std::nullopt)
      Object.Name = {.argument = *Argument, .path = {}};
  } else {
    Object.TheKind = ObjectKind::Elements;
    Object.Type = Member.Container;
    Object.IsConst =
        Object.Type->ElementIsConst || (Object.Type->ConstReachesElements && (Owner.IsConst || Member.IsConst));
  }
  Object.HostType = hostTypeOf(Object);
  return Known->second;
}

} // namespace ferry
