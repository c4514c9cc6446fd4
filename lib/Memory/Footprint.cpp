#include "Memory/Footprint.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

Footprint::Footprint(Kernel &K, PointsTo &Pointers) : K(K), Pointers(Pointers) {
  for (Instruction *I : K.instructions()) {
    for (const Access &Use : accessesOf(*I)) {
      Reach &R = Reaches.emplace_back(Use, Pointers.targets(*Use.Pointer));
      erase_if(R.Targets, [](const Pointee &P) { return P.PastEnd; });
      check(R);
    }
    if (isMarker(I, Marker::VirtualBase))
      for (const Pointee &Base : Pointers.targets(I))
        if (!hostType(Base.Object))
          K.report(Problem::LayoutDiffers, *I, {K.spell(Pointers.object(Base.Object).Name)});
  }
  if (!K.Findings.empty())
    return;

  planObject(PointsTo::Root);
  chooseWindows();
  for (const Reach &R : Reaches)
    for (const Pointee &Target : R.Targets) {
      const bool Reads = R.Use.Reads && !isMarker(&R.Use.instruction(), Marker::Claim);
      if (Pointers.object(Target.Object).is(ObjectKind::Elements)) {
        abi::Leaf &Leaf = K.Plan.leaves[leafOf(Target.Object)];
        Leaf.accessed = true;
        Leaf.written |= R.Use.Writes;
        Leaf.read |= Reads;
      } else if (const Window *Part = windowOf(R.Use, Target); Part && Part->Leaf != abi::none) {
        K.Plan.leaves[Part->Leaf].read |= Reads;
      }
    }
}

std::optional<Window> Footprint::extentOf(const Access &Use, const Pointee &Target) const {
  const MemoryObject &Object = Pointers.object(Target.Object);
  if (!Object.is(ObjectKind::Host))
    return std::nullopt;
  Window Extent{.Object = Target.Object, .Written = Use.Writes};
  const std::optional<uint64_t> Size = Use.constantSize();
  if (Target.Offset && Size && *Size <= Object.Type->Size - *Target.Offset) {
    Extent.Begin = *Target.Offset;
    Extent.End = Extent.Begin + *Size;
    return Extent;
  }

  const Atom *Member = Object.Type->atomAt(Target.Anchor);
  if (!Member)
    return std::nullopt;
  // Code that indexes from a number, or goes byte by byte, treats the whole of a plain struct as one array.
  const bool IsArray = Member->Type->is(TypeKind::Array);
  const bool Widens = Member->Type->IsPlain && !Member->Container &&
                      (!IsArray || (Size.value_or(1) == 1 && Member->Type->Element->Size > 1 &&
                                    Member->Offset == Member->PlainBegin && !isa<MemIntrinsic>(Use.instruction())));
  Extent.Begin = Widens ? Member->PlainBegin : Member->Offset;
  Extent.End = Widens ? Member->PlainEnd : Member->end();
  Extent.Indexed = true;
  return Extent;
}

const TypeLayout *Footprint::hostType(unsigned Number) const {
  if (Number == PointsTo::Root)
    return K.HostRoot;
  const MemoryObject &Object = Pointers.object(Number);
  const TypeLayout *Parent = hostType(Object.Parent);
  if (!Parent)
    return nullptr;
  const Atom *Twin = Object.isVirtualBase() ? Parent->virtualBaseAt(Object.Via->Offset, Object.Via->Type->Slot)
                                            : Parent->atomAt(Object.Via->Offset);
  if (!Twin || !agree(*Twin, *Object.Via))
    return nullptr;
  return Object.is(ObjectKind::Host) ? Twin->target().first : Twin->Container;
}

void Footprint::checkHostBytes(const Access &Use, const Window &Extent) {
  const MemoryObject &Object = Pointers.object(Extent.Object);
  const TypeLayout *Host = hostType(Extent.Object);
  if (!Host)
    return; // Reported where the reference was read.
  const Instruction &I = Use.instruction();
  for (const Atom &Member : Object.Type->atomsIn(Extent.Begin, Extent.End)) {
    const std::string Name = K.spell(Object.nameOf(Member));
    if (Member.Type->is(TypeKind::Refused))
      K.report(problemOf(Member.Type->Why), I, {Name, Member.Type->Name});
    else if (Use.Writes && (Member.Container || Member.Type->isAddress()))
      K.report(Problem::ContainerChanged, I, {Name});
    else if (Use.Writes && (Object.IsConst || Member.IsConst))
      K.report(Problem::WriteThroughConst, I, {Name});
    else if (Extent.End > Host->Size ||
             none_of(Host->atomsIn(Member.Offset, Member.end()), [&](const Atom &Twin) { return agree(Twin, Member); }))
      K.report(Problem::LayoutDiffers, I, {Name});
    else if (Extent.Indexed && Member.Type->isAddress())
      K.report(Problem::UnknownAddress, I);
  }
}

void Footprint::check(const Reach &R) {
  const Instruction &I = R.Use.instruction();
  const Value *Origin = getUnderlyingObject(*R.Use.Pointer, 0);
  if (R.Targets.empty() && Operator::getOpcode(Origin) == Instruction::IntToPtr)
    K.report(Problem::UnknownAddress, I);
  const auto IsDowncast = [&](const Pointee &Target) {
    const MemoryObject &Object = Pointers.object(Target.Object);
    // No member is selected on the way from an empty base to the first of its derived class.
    return Target.IsDowncast ||
           (Object.is(ObjectKind::Host) && Object.Type->atoms().empty() && R.Use.constantSize() > Object.Type->Size);
  };
  if (!R.Targets.empty() && all_of(R.Targets, IsDowncast)) {
    const MemoryObject &Base = Pointers.object(R.Targets.front().Object);
    return K.report(Problem::Downcast, I, {K.spell(Base.Name), Base.Type->Name});
  }

  for (const Pointee &Target : R.Targets) {
    const MemoryObject &Object = Pointers.object(Target.Object);
    if (const std::optional<Window> Extent = extentOf(R.Use, Target))
      checkHostBytes(R.Use, *Extent);
    else if (R.Use.Writes && Object.is(ObjectKind::Elements) && Object.IsConst)
      K.report(Problem::WriteThroughConst, I, {K.spell(Object.Name)});
    else if (R.Use.Writes && Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isConstant())
      K.report(Problem::WriteThroughConst, I, {demangle(Object.Base->getName())});
    else if (Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isDeclaration())
      K.report(Problem::MutableGlobal, I, {demangle(Object.Base->getName())});
  }
}

bool Footprint::couldBeLaunchValue(const Reach &R) const {
  return isa<LoadInst>(R.Use.instruction()) && !R.Targets.empty() && all_of(R.Targets, [&](const Pointee &Target) {
           const std::optional<Window> Extent = extentOf(R.Use, Target);
           if (!Extent || Extent->Indexed)
             return false;
           const Type *Loaded = R.Use.instruction().getType();
           for (const Atom &Member : Pointers.object(Target.Object).Type->atomsIn(Extent->Begin, Extent->End))
             if (Member.Type->isAddress() &&
                 (Member.Offset != Extent->Begin || Member.end() != Extent->End || !Loaded->isIntOrPtrTy()))
               return false;
           return none_of(Windows, [&](const Window &W) {
             return W.Object == Target.Object && W.Begin < Extent->End && Extent->Begin < W.End && isLeaf(W);
           });
         });
}

bool Footprint::isLeaf(const Window &W) const {
  const MemoryObject &Object = Pointers.object(W.Object);
  return W.Written || (!Object.ByValue && W.End - W.Begin > MaxInlineArray &&
                       all_of(Object.Type->atomsIn(W.Begin, W.End), [](const Atom &A) { return A.Type->IsPlain; }));
}

void Footprint::addWindow(Window New) {
  // Neighbouring results share a copy. Arrays stay apart, so that an index cannot run from one into the next.
  const auto Joins = [&](const Window &W) {
    const bool Touches = W.Written && New.Written && !W.Indexed && !New.Indexed;
    return W.Object == New.Object && W.Begin < New.End + Touches && New.Begin < W.End + Touches;
  };
  for (auto Old = find_if(Windows, Joins); Old != Windows.end(); Old = find_if(Windows, Joins)) {
    New.Begin = std::min(New.Begin, Old->Begin);
    New.End = std::max(New.End, Old->End);
    New.Written |= Old->Written;
    New.Indexed |= Old->Indexed;
    Windows.erase(Old);
  }
  Windows.push_back(New);
}

void Footprint::chooseWindows() {
  // A load stops being a launch value once a leaf covers it, and may then grow that leaf over another load.
  for (Reach &R : Reaches)
    R.IsLaunchValue = true;
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Reach &R : Reaches) {
      if (!R.IsLaunchValue || couldBeLaunchValue(R))
        continue;
      R.IsLaunchValue = false;
      for (const Pointee &Target : R.Targets)
        if (const std::optional<Window> Extent = extentOf(R.Use, Target)) {
          addWindow(*Extent);
          Changed = true;
        }
    }

  for (Window &W : Windows) {
    if (!isLeaf(W))
      continue;
    const TypeLayout &Type = *Pointers.object(W.Object).Type;
    if (any_of(Type.atomsIn(W.Begin, W.End), [](const Atom &A) { return !A.Type->IsPlain; }))
      K.report(Problem::UnknownAddress, K.Body->getEntryBlock().front());
    W.Leaf = K.Plan.leaves.size();
    K.Plan.leaves.push_back({.name = nameOf(W.Object, W.Begin, W.End),
                             .object = planObject(W.Object),
                             .offset = W.Begin,
                             .element_size = W.End - W.Begin,
                             .alignment = Type.Alignment,
                             .accessed = true,
                             .written = W.Written});
    K.LeafContainers.push_back(nullptr);
  }
}

const Window *Footprint::windowOf(const Access &Use, const Pointee &Target) const {
  if (const std::optional<Window> Extent = extentOf(Use, Target))
    for (const Window &W : Windows)
      if (W.Object == Target.Object && W.Begin <= Extent->Begin && Extent->End <= W.End)
        return &W;
  return nullptr;
}

abi::Name Footprint::nameOf(unsigned Number, uint64_t Begin, uint64_t End) const {
  const MemoryObject &Object = Pointers.object(Number);
  const ArrayRef<Atom> Members = Object.Type->atomsIn(Begin, End);
  const bool IsAllOfIt = Object.Type->IsPlain && Members.size() == Object.Type->atoms().size();
  return Members.empty() || (IsAllOfIt && Object.Name.argument != abi::none) ? Object.Name
                                                                             : Object.nameOf(Members.front());
}

uint32_t Footprint::planObject(unsigned Number) {
  if (const auto Known = PlanObjects.find(Number); Known != PlanObjects.end())
    return Known->second;
  using enum abi::Link;
  const MemoryObject &Object = Pointers.object(Number);
  const uint64_t Size = hostType(Number)->Size;
  uint32_t Last = Number == PointsTo::Root ? abi::none : planObject(Object.Parent);
  const auto Follow = [&](abi::Link How, uint64_t Distance, uint64_t Bytes) {
    K.Plan.objects.push_back({.parent = Last, .link = How, .distance = Distance, .size = Bytes});
    Last = K.Plan.objects.size() - 1;
  };
  if (Object.isVirtualBase()) {
    Follow(part, Object.Via->Offset, sizeof(void *));
    Follow(virtual_base, -Object.Via->Type->Slot, Size);
  } else {
    Follow(reference, Object.Via ? Object.Via->Offset : 0, Size - Object.entrance());
    if (Object.entrance() != 0)
      Follow(whole, Object.entrance(), Size);
  }
  return PlanObjects[Number] = Last;
}

uint32_t Footprint::leafOf(unsigned Number) {
  const auto [Known, IsNew] = Leaves.try_emplace(Number, K.Plan.leaves.size());
  if (IsNew) {
    const MemoryObject &Elements = Pointers.object(Number);
    K.Plan.leaves.push_back({.name = Elements.Name,
                             .object = planObject(Elements.Parent),
                             .offset = Elements.Via->ContainerOffset,
                             .element_size = Elements.Type->Element->Size,
                             .alignment = Elements.Type->Element->Alignment});
    K.LeafContainers.push_back(hostType(Number));
  }
  return Known->second;
}

abi::Value Footprint::baseOf(unsigned Number) {
  const MemoryObject &Object = Pointers.object(Number);
  if (!Object.is(ObjectKind::Host))
    return {.kind = abi::ValueKind::address, .source = leafOf(Number)};
  const uint32_t Whole = planObject(Number);
  return {.kind = abi::ValueKind::identity, .source = Object.entrance() == 0 ? Whole : K.Plan.objects[Whole].parent};
}

abi::Value Footprint::bytesOf(unsigned Number, uint64_t Begin, uint64_t End) {
  const MemoryObject &Object = Pointers.object(Number);
  const Atom *First = Object.Type->atomAt(Begin);
  if (First && First->Type->is(TypeKind::ElementCount) && First->Offset == Begin && First->end() == End)
    return {.kind = abi::ValueKind::count, .source = leafOf(Pointers.child(Number, *First))};
  return {.kind = abi::ValueKind::bytes,
          .source = planObject(Number),
          .offset = Begin,
          .size = End - Begin,
          .borrowed = !Object.ByValue,
          .name = nameOf(Number, Begin, End)};
}

abi::Value Footprint::translationOf(unsigned Number, const Atom &Address) {
  abi::Value Value = baseOf(Pointers.child(Number, Address));
  if (Address.Type->is(TypeKind::EndPointer) || Address.Type->is(TypeKind::ElementPointer)) {
    Value.kind = abi::ValueKind::pointer;
    Value.offset = Address.Offset;
  }
  return Value;
}

unsigned Footprint::copyOf(const Window &W) {
  const unsigned Number = K.addValue(bytesOf(W.Object, W.Begin, W.End));
  std::vector<abi::Value> Patches;
  for (const Atom &Member : Pointers.object(W.Object).Type->atomsIn(W.Begin, W.End))
    if (Member.Type->isAddress() && Member.Offset >= W.Begin && Member.end() <= W.End) {
      Patches.push_back(translationOf(W.Object, Member));
      Patches.back().position = Member.Offset - W.Begin;
    }
  K.Values[Number].Patches = std::move(Patches);
  return Number;
}

} // namespace ferry
