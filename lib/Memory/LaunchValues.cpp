#include "Memory/LaunchValues.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;
using abi::ValueKind;

LaunchValues::LaunchValues(MemoryObjects &Objects, LeafPlanner &Planner, KernelArguments &Arguments)
    : Objects(Objects), Planner(Planner), Arguments(Arguments),
      Offset([this](unsigned Object, Function &F) { return startOf(Object, F); }) {}

Value *LaunchValues::marker(Marker Which, unsigned Number, Type *Result, Function &F) {
  Value *&Call = Markers[{&F, Result, (2 * Number) + (Which == Marker::InBlock)}];
  if (!Call) {
    IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
    Builder.SetCurrentDebugLocation({});
    Call = createMarker(Builder, Which, Result, Builder.getInt32(Number));
  }
  return Call;
}

Value *LaunchValues::read(const abi::Value &Record, Type *Result, Function &F) {
  return marker(Marker::Value, Arguments.addValue(Record), Result, F);
}

Value *LaunchValues::countOf(uint32_t Leaf, Function &F) {
  return read({.kind = ValueKind::count, .source = Leaf}, Type::getInt64Ty(F.getContext()), F);
}

Value *LaunchValues::bytesIn(uint32_t Leaf, IRBuilderBase &Builder) {
  return Builder.CreateMul(countOf(Leaf, *Builder.GetInsertBlock()->getParent()),
                           Builder.getInt64(leaf(Leaf).element_size), "", /*HasNUW=*/true, /*HasNSW=*/true);
}

Value *LaunchValues::startOf(unsigned Object, Function &F) {
  assert(!Objects[Object].is(ObjectKind::Null));
  if (Value *Base = Objects[Object].Base)
    return Base;
  return read(recordOfStart(Object), PointerType::getUnqual(F.getContext()), F);
}

Value *LaunchValues::exists(unsigned Object, IRBuilderBase &Builder) {
  return Builder.CreateIsNotNull(read({.kind = ValueKind::exists, .source = Planner.objectOf(Object)},
                                      Builder.getInt64Ty(), *Builder.GetInsertBlock()->getParent()));
}

Value *LaunchValues::startOf(const ObjectSlice &Part, Function &F) {
  Type *Pointer = PointerType::getUnqual(F.getContext());
  if (Part.Leaf != abi::none)
    return read({.kind = ValueKind::address, .source = Part.Leaf}, Pointer, F);

  const unsigned Number = Arguments.addValue(recordOfBytes(Part.Object, Part.Begin, Part.End));
  std::vector<abi::Value> Patches;
  for (const Atom &Member : Objects[Part.Object].Type->atomsIn(Part.Begin, Part.End))
    if (isReplaced(Part.Object, Member) && Member.Offset >= Part.Begin && Member.end() <= Part.End) {
      Patches.push_back(recordOfAddress(Part.Object, Member));
      Patches.back().position = Member.Offset - Part.Begin;
    }
  Arguments.Values[Number].Patches = std::move(Patches);
  return marker(Marker::InBlock, Number, Pointer, F);
}

bool LaunchValues::isReplaced(unsigned Object, const Atom &Member) {
  return Member.Type->isAddress() && !Member.Type->isVerbatim() && !Objects[Objects.child(Object, Member)].isLevel();
}

abi::Value LaunchValues::recordOfStart(unsigned Number) {
  const MemoryObject &Object = Objects[Number];
  assert(!Object.isLevel() && "each row of a level has a start of its own");
  if (Object.Subscript || Object.Class) {
    const uint32_t Whole = Planner.objectOf(Number);
    return {.kind = ValueKind::host_address, .source = Object.Entrance == 0 ? Whole : Arguments.Objects[Whole].parent};
  }
  if (Object.isPointee())
    return recordOfBytes(Object.Parent, Object.Via->Offset, Object.Via->end());
  if (!Object.is(ObjectKind::Host))
    return {.kind = ValueKind::address, .source = leafOf(Number)};
  const uint32_t Whole = Planner.objectOf(Number);
  return {.kind = ValueKind::identity, .source = Object.Entrance == 0 ? Whole : Arguments.Objects[Whole].parent};
}

abi::Value LaunchValues::recordOfBytes(unsigned Object, uint64_t Begin, uint64_t End) {
  const Atom *First = Objects[Object].Type->atomAt(Begin);
  if (First && First->Type->is(TypeKind::ElementCount) && First->Offset == Begin && First->end() == End)
    return {.kind = ValueKind::count, .source = leafOf(Objects.child(Object, *First))};
  return {.kind = ValueKind::bytes,
          .source = Planner.objectOf(Object),
          .offset = Begin,
          .size = End - Begin,
          .borrowed = !Objects[Object].ByValue,
          .name = Objects[Object].nameOf(Begin, End)};
}

abi::Value LaunchValues::recordOfAddress(unsigned Object, const Atom &Address) {
  abi::Value Record = recordOfStart(Objects.child(Object, Address));
  if (Address.Type->is(TypeKind::EndPointer) || Address.Type->is(TypeKind::ElementPointer)) {
    Record.kind = ValueKind::pointer;
    Record.offset = Address.Offset;
  }
  return Record;
}

} // namespace ferry
