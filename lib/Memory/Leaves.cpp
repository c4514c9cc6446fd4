#include "Memory/Leaves.h"

using namespace llvm;

namespace ferry {

LeafPlanner::LeafPlanner(const MemoryObjects &Objects, LeafPlan &Plan) : Objects(Objects), Plan(Plan) {
  assert(Plan.Objects.empty() && "the runtime takes the first object for the root");
  objectOf(MemoryObjects::Root);
}

uint32_t LeafPlanner::objectOf(unsigned Number) {
  if (const auto Known = PlannedObjects.find(Number); Known != PlannedObjects.end())
    return Known->second;
  using enum abi::Link;
  const MemoryObject &Object = Objects[Number];
  assert(Object.is(MemoryObject::Kind::Host) && Object.HostType);
  const uint64_t Size = Object.HostType->Size;
  uint32_t Last = Object.Via ? objectOf(Object.Parent) : abi::none;
  abi::Subscript Subscript = Object.Subscript.value_or(abi::Subscript());
  if (Subscript.object != abi::none)
    Subscript.object = objectOf(Subscript.object);
  const auto Follow = [&](abi::Link How, uint64_t Distance, uint64_t Bytes) {
    Plan.Objects.push_back({.parent = Last, .link = How, .distance = Distance, .size = Bytes, .subscript = Subscript});
    Last = Plan.Objects.size() - 1;
  };
  if (Object.isVirtualBase()) {
    Follow(part, Object.Via->Offset, sizeof(void *));
    Follow(virtual_base, -Object.Via->Type->Slot, Size);
  } else if (Object.Class) {
    Follow(part, Object.Via->Offset, sizeof(void *));
    Follow(same_class, Object.Class->Position, Size - Object.Entrance);
    if (Object.Entrance != 0)
      Follow(whole, Object.Entrance, Size);
  } else if (Object.isPointee() || Number == MemoryObjects::Variables) {
    Follow(Object.Via ? pointer : variables, Object.Via ? Object.Via->Offset : 0, Size);
  } else {
    Follow(reference, Object.Via ? Object.Via->Offset : 0, Size - Object.Entrance);
    if (Object.Entrance != 0)
      Follow(whole, Object.Entrance, Size);
  }
  return PlannedObjects[Number] = Last;
}

uint32_t LeafPlanner::add(abi::Leaf Leaf, const TypeLayout *Container) {
  Plan.Leaves.push_back(std::move(Leaf));
  Plan.Containers.push_back(Container);
  return Plan.Leaves.size() - 1;
}

uint32_t LeafPlanner::leafOf(unsigned Elements) {
  if (const auto Known = PlannedLeaves.find(Elements); Known != PlannedLeaves.end())
    return Known->second;
  const MemoryObject &Array = Objects[Elements];
  assert(Array.is(MemoryObject::Kind::Elements) && Array.HostType);
  if (const TypeLayout *Element = Array.held(); Array.isLevel())
    return PlannedLeaves[Elements] =
               add({.name = Array.Name,
                    .element_size = Element ? std::max<uint64_t>(Element->Size, 1) : 1,
                    .alignment = Element ? Element->Alignment : alignof(std::max_align_t),
                    .level = {.rows = Array.Rows,
                              .is_linked = Array.IsLinked,
                              .is_owned = Array.Rows == abi::Rows::containers && Array.Type->ConstReachesElements}},
                   Array.Rows == abi::Rows::containers ? Array.HostType : nullptr);
  if (const TypeLayout *Pointed = Array.Type->Element; Array.isPointee())
    return PlannedLeaves[Elements] = add({.name = Array.Name,
                                          .object = objectOf(Array.Parent),
                                          .offset = Array.Via->Offset,
                                          .element_size = 1,
                                          .alignment = Pointed ? Pointed->Alignment : 1,
                                          .is_pointer = true},
                                         nullptr);
  const TypeLayout &Element = *Array.Type->Element;
  return PlannedLeaves[Elements] = add({.name = Array.Name,
                                        .object = objectOf(Array.Parent),
                                        .offset = Array.Via->ContainerOffset,
                                        .element_size = Element.Size,
                                        .alignment = Element.Alignment,
                                        .tail_padding = Element.paddingBefore(Element.Size)},
                                       Array.HostType);
}

template <class T> static uint32_t numberIn(std::vector<T> &List, const T &Item) {
  if (!is_contained(List, Item))
    List.push_back(Item);
  return find(List, Item) - List.begin();
}

uint32_t LeafPlanner::classOf(unsigned Level, const KernelClass &Class, uint64_t Table) {
  abi::Leaf &Leaf = Plan.Leaves[leafOf(Level)];
  const uint32_t Number = numberIn(
      Leaf.level.classes,
      {.variable = Class.Position, .table_offset = Table, .lead = Class.Place - Table, .size = Class.Type->Size});
  // The summary gives each object as much room as any class needs, on either side of its pointer.
  const uint64_t Lead = std::ranges::max(Leaf.level.classes, {}, &abi::RowClass::lead).lead;
  for (const abi::RowClass &Some : Leaf.level.classes)
    Leaf.element_size = std::max(Leaf.element_size, Lead + Some.size - Some.lead);
  Leaf.alignment = std::max(Leaf.alignment, Class.Type->Alignment);
  return Number;
}

uint32_t LeafPlanner::sourceOf(unsigned Level, const Pointee &Holder, const Atom &Address) {
  const MemoryObject &Parent = Objects[Holder.Object];
  abi::RowSource Source{.slots = {Address.slot()},
                        .is_in_union = Address.Loose != nullptr,
                        .tag_distance = Address.LiveTags != 0 ? Address.TagOffset - Address.slot() : 0,
                        .live_tags = Address.LiveTags};
  if (Parent.is(MemoryObject::Kind::Host)) {
    Source.object = objectOf(Holder.Object);
  } else {
    Source.leaf = leafOf(Holder.Object);
    Source.stride = Parent.held()->Size;
    Source.slots = Parent.held(Holder.View)->slotsLike(Address);
    for (const Atom &Member :
         Objects[Level].Rows == abi::Rows::arrays ? Parent.held(Holder.View)->atoms() : ArrayRef<Atom>())
      if (Member.Type->IsPlain && (Member.Type->is(TypeLayout::Kind::Array) || Member.Type->Size > sizeof(void *)))
        Source.buffers.push_back({.begin = Member.Offset, .end = Member.end()});
    if (Holder.View)
      Source.only_class = classOf(Holder.Object, *Holder.View, Holder.View->Place - Holder.Lead);
  }
  return numberIn(Plan.Leaves[leafOf(Level)].level.sources, Source);
}

void LeafPlanner::addCallee(unsigned Level, const Pointee &Holder, const Atom &Address, const abi::RowClass &Target) {
  sourceOf(Level, Holder, Address);
  abi::Leaf &Leaf = Plan.Leaves[leafOf(Level)];
  Leaf.is_only_followed = true;
  numberIn(Leaf.level.classes, Target);
}

void LeafPlanner::noteMembers(const Pointee &Target, std::optional<uint64_t> Size, bool Writes) {
  const MemoryObject &Array = Objects[Target.Object];
  const TypeLayout *Element = Array.held(Target.View);
  abi::MemberUse &Use = Plan.Leaves[leafOf(Target.Object)].members;
  if (!Element) {
    Use.changes_addresses |= Writes;
    return;
  }
  abi::Member Touched = Target.memberIn(Array, Size);
  Use.changes_addresses |= Writes && any_of(Element->atomsIn(Touched.begin, Touched.end), [](const Atom &Member) {
                             return !Member.Type->IsPlain || Member.Container;
                           });
  if (!Array.held()->is(TypeLayout::Kind::Record) && !Array.held()->is(TypeLayout::Kind::Container))
    return;
  Use.stride = Array.held()->Size;
  if (Target.View) // It may lie beyond the base, which shows as more than a stride.
    Touched = {.end = 2 * Use.stride};
  numberIn(Use.touched, Touched);
  if (Writes)
    numberIn(Use.changed, Touched);
}

uint32_t LeafPlanner::addPart(unsigned Number, uint64_t Begin, uint64_t End) {
  return add({.name = Objects[Number].nameOf(Begin, End),
              .object = objectOf(Number),
              .offset = Begin,
              .element_size = End - Begin,
              .alignment = Objects[Number].Type->Alignment,
              .tail_padding = std::min(Objects[Number].Type->paddingBefore(End), End - Begin)},
             nullptr);
}

void LeafPlanner::noteUse(uint32_t Leaf, bool Reads, bool Writes) {
  abi::Leaf &Record = Plan.Leaves[Leaf];
  Record.accessed = true;
  Record.read |= Reads;
  Record.written |= Writes;
}

} // namespace ferry
