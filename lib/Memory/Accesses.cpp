#include "Memory/Accesses.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;

std::vector<TracedAccess> traceAccesses(const KernelCode &Code, PointsTo &Pointers) {
  std::vector<TracedAccess> All;
  for (Instruction *I : Code.instructions())
    for (const Access &Use : accessesOf(*I)) {
      TracedAccess &Traced = All.emplace_back(Use, Pointers.targets(*Use.Pointer));
      erase_if(Traced.Targets, [](const Pointee &P) { return P.PastEnd; });
    }
  return All;
}

std::optional<ObjectSlice> sliceTouched(const MemoryObjects &Objects, const Access &Use, const Pointee &Target) {
  const MemoryObject &Object = Objects[Target.Object];
  if (!Object.is(ObjectKind::Host))
    return std::nullopt;
  ObjectSlice Touched{.Object = Target.Object, .Written = Use.Writes};
  const std::optional<uint64_t> Size = Use.constantSize();
  if (Target.Offset && Size && *Size <= Object.Type->Size - *Target.Offset) {
    Touched.Begin = *Target.Offset;
    Touched.End = Touched.Begin + *Size;
    return Touched;
  }

  const Atom *Member = Object.Type->atomAt(Target.Anchor);
  if (!Member)
    return std::nullopt;
  // Code that indexes from a number, or goes byte by byte, treats the whole of a plain struct as one array.
  const bool IsArray = Member->Type->is(TypeKind::Array);
  const bool Widens = (Member->Loose && Member->Type->isVerbatim()) ||
                      (Member->Type->IsPlain && !Member->Container &&
                       (!IsArray || (Size.value_or(1) == 1 && Member->Type->Element->Size > 1 &&
                                     Member->Offset == Member->PlainBegin && !isa<MemIntrinsic>(Use.instruction()))));
  Touched.Begin = Widens ? Member->PlainBegin : Member->Offset;
  Touched.End = Widens ? Member->PlainEnd : Member->end();
  Touched.Indexed = true;
  return Touched;
}

} // namespace ferry
