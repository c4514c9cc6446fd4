#include "Memory/Binding.h"

#include "Memory/BoundsChecks.h"
#include "Memory/CodePointers.h"
#include "Memory/Comparisons.h"
#include "Memory/HostReads.h"
#include "Memory/RowReads.h"

using namespace llvm;

namespace ferry {

static void noteUses(ArrayRef<TracedAccess> Accesses, const MemoryObjects &Objects, const Slices &Parts,
                     LeafPlanner &Planner) {
  for (const TracedAccess &Traced : Accesses)
    for (const Pointee &Target : Traced.Targets) {
      const bool Reads = Traced.Use.Reads && !Traced.isClaim();
      if (Objects[Target.Object].is(MemoryObject::Kind::Elements)) {
        Planner.noteUse(Planner.leafOf(Target.Object), Reads, Traced.Use.Writes);
        Planner.noteMembers(Target, Traced.Use.constantSize(), Traced.Use.Writes);
      } else if (const ObjectSlice *Part = Parts.around(Traced.Use, Target); Part && Part->Leaf != abi::none) {
        Planner.noteUse(Part->Leaf, Reads, Traced.Use.Writes);
      }
    }
}

/// An array of which the kernel uses only the pointers need not be on the device, since the tables stand in for it.
static void findOnlyFollowed(ArrayRef<TracedAccess> Accesses, const MemoryObjects &Objects, const RowReads &Followed,
                             LeafPlanner &Planner, KernelArguments &Arguments) {
  DenseMap<uint32_t, bool> IsOnlyFollowed;
  for (const TracedAccess &Traced : Accesses)
    for (const Pointee &Target : Traced.Targets)
      if (Objects[Target.Object].is(MemoryObject::Kind::Elements))
        IsOnlyFollowed.try_emplace(Planner.leafOf(Target.Object), true).first->second &= Followed.makesNeedless(Traced);
  for (const auto &[Leaf, IsSo] : IsOnlyFollowed)
    Arguments.Leaves[Leaf].is_only_followed = IsSo;
}

/// Replaces the root, and the markers that have no meaning once it is gone.
static void replaceRoot(const KernelCode &Code, LaunchValues &Values) {
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::Unchecked))
      I->replaceAllUsesWith(I->getOperand(0));
    else if (isMarker(I, Marker::Variables))
      I->replaceAllUsesWith(Values.startOf(MemoryObjects::Variables, *I->getFunction()));
    else if (isMarker(I, Marker::End))
      I->replaceAllUsesWith(
          Values.read({.kind = abi::ValueKind::end, .source = static_cast<uint32_t>(constantArgument(I, 0))},
                      I->getType(), *I->getFunction()));
  for (Function *F : {Code.Thread, Code.Body})
    F->getArg(0)->replaceAllUsesWith(Values.startOf(MemoryObjects::Root, *F));
}

KernelArguments bindArguments(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers,
                              Findings &Found) {
  assert(Found.empty() && "code that breaks the rules cannot be bound");
  MemoryObjects &Objects = Pointers.objects();
  KernelArguments Arguments;
  Arguments.HasUncheckedAccess = any_of(Code.functions(), [](Function *F) { return hasMarker(*F, Marker::Unchecked); });

  // Decide what moves.
  std::vector<TracedAccess> Accesses = traceAccesses(Code, Pointers);
  Slices Parts(Objects, Accesses, Signature.IsUnderstudy);
  LeafPlanner Planner(Objects, Arguments);
  if (!Parts.planLeaves(Planner)) {
    Found.report(Problem::UnknownAddress, Code.Body->getEntryBlock().front());
    return Arguments;
  }
  noteUses(Accesses, Objects, Parts, Planner);
  Arguments.HasPointedNumbers = any_of(Accesses, [&](const TracedAccess &Traced) {
    return Traced.IsLaunchValue &&
           any_of(Traced.Targets, [&](const Pointee &Target) { return Objects[Target.Object].isPointedNumber(); });
  });
  planCalledPointers(Signature, Code, Pointers, Accesses, Planner);

  // Ask the points-to analysis all that is needed, before the code changes.
  LaunchValues Values(Objects, Planner, Arguments);
  CallerLocals Callers(Code, Pointers, Accesses);
  RowPointers Rows(Objects, Values);
  RowReads Followed(Code, Pointers, Accesses, Planner, Values, Rows);
  findOnlyFollowed(Accesses, Objects, Followed, Planner, Arguments);
  ArenaPointers Arena(Code, Pointers, Values);
  Comparisons Compared(Code, Pointers, Callers, Values, Rows, Found);
  HostReads Reads(Code, Pointers, Accesses, Values);

  // Rewrite the code.
  replaceRoot(Code, Values);
  Followed.replace();
  Reads.replace();
  Followed.findEntries();
  Compared.replace(Arena);
  addBoundsChecks(Signature, Code, Objects, Accesses, Parts, Callers, Values, Rows, Arena);
  Arena.finish(Arguments);
  Reads.eraseReplaced();
  Rows.finish();
  return Arguments;
}

} // namespace ferry
