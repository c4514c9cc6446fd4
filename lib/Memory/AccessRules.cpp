#include "Memory/AccessRules.h"

#include "Memory/Accesses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

static void checkHostBytes(const KernelSignature &Signature, const MemoryObject &Object, const Access &Use,
                           const Slice &Touched, Findings &Found) {
  const TypeLayout *Host = Object.HostType;
  if (!Host)
    return; // This is reported at the load of the reference that leads here.
  const Instruction &I = Use.instruction();
  for (const Atom &Member : Object.Type->atomsIn(Touched.Begin, Touched.End)) {
    const std::string Name = Signature.spell(Object.nameOf(Member));
    if (Member.Type->is(TypeKind::Refused))
      Found.report(problemOf(Member.Type->Why), I, {Name, Member.Type->Name});
    else if (Use.Writes && (Member.Container || Member.Type->isAddress()))
      Found.report(Problem::ContainerChanged, I, {Name});
    else if (Use.Writes && (Object.IsConst || Member.IsConst))
      Found.report(Problem::WriteThroughConst, I, {Name});
    else if (Touched.End > Host->Size || none_of(Host->atomsIn(Member.Offset, Member.end()),
                                                 [&](const Atom &OnHost) { return agree(OnHost, Member); }))
      Found.report(Problem::LayoutDiffers, I, {Name});
    else if (Touched.Indexed && Member.Type->isAddress())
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
    if (const std::optional<Slice> Touched = sliceTouched(Objects, Traced.Use, Target))
      checkHostBytes(Signature, Object, Traced.Use, *Touched, Found);
    else if (Traced.Use.Writes && Object.is(ObjectKind::Elements) && Object.IsConst)
      Found.report(Problem::WriteThroughConst, I, {Signature.spell(Object.Name)});
    else if (Traced.Use.Writes && Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isConstant())
      Found.report(Problem::WriteThroughConst, I, {demangle(Object.Base->getName())});
    else if (Object.is(ObjectKind::Constant) && cast<GlobalVariable>(Object.Base)->isDeclaration())
      Found.report(Problem::MutableGlobal, I, {demangle(Object.Base->getName())});
  }
}

void checkAccessRules(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found) {
  for (const TracedAccess &Traced : traceAccesses(Code, Pointers))
    checkAccess(Signature, Pointers.objects(), Traced, Found);
  for (Instruction *I : Code.instructions())
    for (const Pointee &Base : isMarker(I, Marker::VirtualBase) ? Pointers.targets(I) : PointsTo::Set())
      if (const MemoryObject &Object = Pointers.object(Base.Object); !Object.HostType)
        Found.report(Problem::LayoutDiffers, *I, {Signature.spell(Object.Name)});
}

} // namespace ferry
