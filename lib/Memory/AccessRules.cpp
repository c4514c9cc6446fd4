#include "Memory/AccessRules.h"

#include "Memory/Accesses.h"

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

static void checkAccess(const KernelSignature &Signature, const MemoryObjects &Objects, const TracedAccess &Traced,
                        Findings &Found) {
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
    return Found.report(Problem::Downcast, I, {Signature.spell(Base.Name), Base.Type->Name});
  }

  for (const Pointee &Target : Traced.Targets) {
    const MemoryObject &Object = Objects[Target.Object];
    if (const std::optional<ObjectSlice> Touched = sliceTouched(Objects, Traced.Use, Target))
      checkHostBytes(Signature, Object, Traced.Use, *Touched, Found);
    else if (Object.is(ObjectKind::Unknown))
      Found.report(Problem::FoundAddress, I, {Signature.spell(Object.Name)});
    else if (Object.is(ObjectKind::Elements) && Object.isPointee() && !Object.HostType)
      Found.report(Problem::LayoutDiffers, I, {Signature.spell(Object.Name)});
    else if (Traced.Use.Writes && Object.is(ObjectKind::Elements) && Object.IsConst)
      Found.report(Problem::WriteThroughConst, I, {Signature.spell(Object.Name)});
    else if (Traced.Use.Writes && Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isConstant())
      Found.report(Problem::WriteThroughConst, I, {demangle(Object.Base->getName())});
    else if (Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isDeclaration())
      Found.report(Problem::MutableGlobal, I, {demangle(Object.Base->getName())});
  }
}

/// An address that a kernel stores in an array or a variable goes back to the host, so it must be one of the host's
/// own.
static void checkStoredAddresses(const TracedAccess &Traced, PointsTo &Pointers, Findings &Found) {
  const auto HoldsAddresses = [&](const Pointee &Target) { return Pointers.object(Target.Object).mayHoldAddresses(); };
  const auto IsDevices = [&](const Pointee &Target) {
    const MemoryObject &Object = Pointers.object(Target.Object);
    return !Object.isPointee() && !Object.is(ObjectKind::Null) && !Object.is(ObjectKind::Unknown);
  };
  Instruction &I = Traced.Use.instruction();
  if (Traced.Use.Writes && (I.hasMetadata(KeptMetadata) || any_of(Traced.Targets, HoldsAddresses)) &&
      any_of(Pointers.written(I), IsDevices))
    Found.report(Problem::StoredAddress, I);
}

void checkAccessRules(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found) {
  for (const TracedAccess &Traced : traceAccesses(Code, Pointers)) {
    checkAccess(Signature, Pointers.objects(), Traced, Found);
    checkStoredAddresses(Traced, Pointers, Found);
  }
  for (Instruction *I : Code.instructions())
    for (const Pointee &Base :
         isMarker(I, Marker::VirtualBase) || isMarker(I, Marker::Element) ? Pointers.targets(I) : PointsTo::Set())
      if (const MemoryObject &Object = Pointers.object(Base.Object); !Object.HostType)
        Found.report(Problem::LayoutDiffers, *I, {Signature.spell(Object.Name)});
}

} // namespace ferry
