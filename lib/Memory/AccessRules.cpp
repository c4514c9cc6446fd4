#include "Memory/AccessRules.h"

#include "Kernel/Markers.h"
#include "Memory/Accesses.h"
#include "Memory/CodePointers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

static void checkHostBytes(const KernelSignature &Signature, const MemoryObject &Object, const Access &Use,
                           const ObjectSlice &Touched, Findings &Found) {
  const TypeLayout *Host = Object.HostType;
  const Instruction &I = Use.instruction();
  if (!Host)
    return Found.report(Problem::LayoutDiffers, I, {Signature.spell(Object.Name)});
  for (const Atom &Member : Object.Type->atomsIn(Touched.Begin, Touched.End)) {
    const std::string Name = Signature.spell(Object.nameOf(Member));
    if (Member.Type->is(TypeKind::Refused))
      Found.report(problemOf(Member.Type->Why), I, {Name, Member.Type->Name});
    else if (Use.Writes && (Member.Container || Member.Type->isAddress()) && !I.hasMetadata(KeptMetadata))
      Found.report(Problem::ContainerChanged, I, {Name});
    else if (Use.Writes && (Object.IsConst || Member.IsConst))
      Found.report(Problem::WriteThroughConst, I, {Name});
    else if (Touched.End > Host->Size || none_of(Host->atomsIn(Member.Offset, Member.end()),
                                                 [&](const Atom &OnHost) { return agree(OnHost, Member); }))
      Found.report(Problem::LayoutDiffers, I, {Name});
    else if (Touched.Indexed && Member.Type->isAddress() && !Member.Loose)
      Found.report(Problem::UnknownAddress, I);
  }
}

/// The runtime follows an array's pointers before the launch, so the kernel must leave those alone.
static void checkChangedMembers(const KernelSignature &Signature, PointsTo &Pointers, const Access &Use,
                                const Pointee &Target, Findings &Found) {
  const MemoryObject &Array = Pointers.object(Target.Object);
  const auto *Store = dyn_cast<StoreInst>(&Use.instruction());
  if (!Array.held(Target.View) || (Store && Store->getValueOperand()->getType()->isFloatingPointTy()))
    return;
  const abi::Member Changed = Target.memberIn(Array, Use.constantSize());
  for (const Atom &Member : Array.held(Target.View)->atomsIn(Changed.begin, Changed.end))
    if (Pointers.levelAt({.Object = Target.Object, .Anchor = Member.Offset, .View = Target.View}, Member.Type->Size)
            .first)
      Found.report(Problem::ContainerChanged, Use.instruction(), {Signature.spell(Array.nameOf(Member))});
}

static void checkAccess(const KernelSignature &Signature, PointsTo &Pointers, const TracedAccess &Traced,
                        Findings &Found) {
  const MemoryObjects &Objects = Pointers.objects();
  const Instruction &I = Traced.Use.instruction();
  const Value *Origin = getUnderlyingObject(*Traced.Use.Pointer, 0);
  if (Traced.Targets.empty() && Operator::getOpcode(Origin) == Instruction::IntToPtr)
    Found.report(Problem::UnknownAddress, I);
  const auto IsDowncast = [&](const Pointee &Target) {
    const MemoryObject &Object = Objects[Target.Object];
    // An empty base has the address of its derived class's first member, so that cast shows only in the access's size.
    return Target.IsDowncast || (Object.is(ObjectKind::Host) && Object.Type->atoms().empty() &&
                                 Traced.Use.constantSize() > Object.Type->Size);
  };
  if (!Traced.Targets.empty() && all_of(Traced.Targets, IsDowncast)) {
    const MemoryObject &Base = Objects[Traced.Targets.front().Object];
    return Found.report(Problem::Downcast, I, {Signature.spell(Base.Name), Base.held()->Name});
  }

  for (const Pointee &Target : Traced.Targets) {
    const MemoryObject &Object = Objects[Target.Object];
    if (const std::optional<ObjectSlice> Touched = sliceTouched(Objects, Traced.Use, Target))
      checkHostBytes(Signature, Object, Traced.Use, *Touched, Found);
    else if (Object.Obstacle)
      Found.report(problemOf(Object.Obstacle->Why), I, {Signature.spell(Object.Name), Object.Obstacle->Name});
    else if (Object.is(ObjectKind::Unknown))
      Found.report(Problem::FoundAddress, I, {Signature.spell(Object.Name)});
    else if (Object.is(ObjectKind::Elements) && (!Object.HostType || (Target.View && !Target.View->HostType)))
      Found.report(Problem::LayoutDiffers, I, {Signature.spell(Object.Name)});
    else if (Traced.Use.Writes && Object.is(ObjectKind::Elements) && Object.IsConst)
      Found.report(Problem::WriteThroughConst, I, {Signature.spell(Object.Name)});
    else if (Traced.Use.Writes && Object.mayHoldAddresses())
      checkChangedMembers(Signature, Pointers, Traced.Use, Target, Found);
    else if (Traced.Use.Writes && Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isConstant())
      Found.report(Problem::WriteThroughConst, I, {demangle(Object.Base->getName())});
    else if (Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isDeclaration())
      Found.report(Problem::MutableGlobal, I, {demangle(Object.Base->getName())});
  }
}

/// A pointer that leads to a level is replaced where it is loaded, so it must be loaded on its own.
static void checkLoadedAddresses(const KernelSignature &Signature, const TracedAccess &Traced, PointsTo &Pointers,
                                 Findings &Found) {
  const Instruction &I = Traced.Use.instruction();
  if (!isa<LoadInst>(I) || (I.getType()->isIntOrPtrTy() && Traced.Use.constantSize() == sizeof(void *)) ||
      none_of(Traced.Targets, [&](const Pointee &Place) { return Pointers.object(Place.Object).Type; }))
    return;
  for (const Pointee &Loaded : Pointers.targets(&I))
    if (Pointers.isGathered(Loaded.Object))
      Found.report(Problem::FoundAddress, I, {Signature.spell(Pointers.object(Loaded.Object).Name)});
}

/// An address that a kernel stores in an array or a variable goes back to the host, so it must be one of the host's
/// own. A pointer into a row is turned back into that if it is stored on its own.
static void checkStoredAddresses(const TracedAccess &Traced, PointsTo &Pointers, Findings &Found) {
  Instruction &I = Traced.Use.instruction();
  const auto HoldsAddresses = [&](const Pointee &Target) { return Pointers.object(Target.Object).mayHoldAddresses(); };
  const auto IsLocal = [&](const Pointee &Target) { return Pointers.object(Target.Object).isThreadsOwn(); };
  const auto IsDevices = [&](const Pointee &Target) {
    const MemoryObject &Object = Pointers.object(Target.Object);
    if (!Pointers.isGathered(Target.Object))
      return !Object.isPointee() && !Object.isLevel() && !Object.is(ObjectKind::Null) &&
             !Object.is(ObjectKind::Unknown);
    if (const auto *Copy = dyn_cast<MemTransferInst>(&I))
      return any_of(Pointers.targets(Copy->getRawSource()), IsLocal);
    return !I.getOperand(0)->getType()->isIntOrPtrTy() || any_of(Traced.Targets, IsLocal);
  };
  if (Traced.Use.Writes && (I.hasMetadata(KeptMetadata) || any_of(Traced.Targets, HoldsAddresses)) &&
      any_of(Pointers.written(I), IsDevices))
    Found.report(Problem::StoredAddress, I);
}

void checkAccessRules(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found) {
  for (const TracedAccess &Traced : traceAccesses(Code, Pointers)) {
    checkAccess(Signature, Pointers, Traced, Found);
    checkLoadedAddresses(Signature, Traced, Pointers, Found);
    checkStoredAddresses(Traced, Pointers, Found);
  }
  for (Instruction *I : Code.instructions())
    if (comparesMixedFunctions(*I, Pointers))
      Found.report(Problem::ComparedFunctions, *I);
  for (Instruction *I : Code.instructions())
    for (const Pointee &Base :
         isMarker(I, Marker::VirtualBase) || isMarker(I, Marker::Element) ? Pointers.targets(I) : PointsTo::Set())
      if (const MemoryObject &Object = Pointers.object(Base.Object); !Object.HostType)
        Found.report(Problem::LayoutDiffers, *I, {Signature.spell(Object.Name)});
}

} // namespace ferry
