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
