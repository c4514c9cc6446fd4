#include "Memory/Slices.h"

using namespace llvm;

namespace ferry {

bool Slices::couldBeLaunchValue(const TracedAccess &Traced) const {
  return isa<LoadInst>(Traced.Use.instruction()) && !Traced.Targets.empty() &&
         all_of(Traced.Targets, [&](const Pointee &Target) {
           const std::optional<ObjectSlice> Touched = sliceTouched(Objects, Traced.Use, Target);
           if (!Touched || Touched->Indexed || staysInMemory(Target.Object))
             return false;
           const Type *Loaded = Traced.Use.instruction().getType();
           for (const Atom &Member : Objects[Target.Object].Type->atomsIn(Touched->Begin, Touched->End))
             if (!Member.Type->isVerbatim() && Member.Type->isAddress() &&
                 (Member.Offset != Touched->Begin || Member.end() != Touched->End || !Loaded->isIntOrPtrTy()))
               return false;
           return none_of(All, [&](const ObjectSlice &S) {
             return S.Object == Target.Object && S.Begin < Touched->End && Touched->Begin < S.End && isLeaf(S);
           });
         });
}

bool Slices::isLeaf(const ObjectSlice &S) const {
  return S.Written || staysInMemory(S.Object) ||
         (!Objects[S.Object].ByValue && S.End - S.Begin > MaxInlineArray && isPlain(S));
}

bool Slices::isPlain(const ObjectSlice &S) const {
  return all_of(Objects[S.Object].Type->atomsIn(S.Begin, S.End), [](const Atom &A) { return A.Type->isVerbatim(); });
}

void Slices::add(ObjectSlice New) {
  // Written members that are next to each other share a leaf, which saves copies. Arrays stay apart, so that a
  // subscript that runs from one into the next is still a fault. So do a base and what lies in its padding, since
  // the base may be staged alone.
  const auto Joins = [&](const ObjectSlice &S) {
    const bool Touches = S.Written && New.Written && !S.Indexed && !New.Indexed &&
                         !Objects[New.Object].Type->hasTailPaddingAt(std::max(S.Begin, New.Begin));
    return S.Object == New.Object && S.Begin < New.End + Touches && New.Begin < S.End + Touches;
  };
  for (auto Old = find_if(All, Joins); Old != All.end(); Old = find_if(All, Joins)) {
    New.Begin = std::min(New.Begin, Old->Begin);
    New.End = std::max(New.End, Old->End);
    New.Written |= Old->Written;
    New.Indexed |= Old->Indexed;
    All.erase(Old);
  }
  All.push_back(New);
}

Slices::Slices(const MemoryObjects &Objects, std::vector<TracedAccess> &Accesses, bool IsUnderstudy)
    : Objects(Objects), IsUnderstudy(IsUnderstudy) {
  // A load stops being a launch value once a leaf covers it, and may then grow that leaf over another load.
  for (TracedAccess &Traced : Accesses)
    Traced.IsLaunchValue = true;
  for (bool Changed = true; std::exchange(Changed, false);)
    for (TracedAccess &Traced : Accesses) {
      if (!Traced.IsLaunchValue || couldBeLaunchValue(Traced))
        continue;
      Traced.IsLaunchValue = false;
      for (const Pointee &Target : Traced.Targets)
        if (const std::optional<ObjectSlice> Touched = sliceTouched(Objects, Traced.Use, Target)) {
          add(*Touched);
          Changed = true;
        }
    }
}

bool Slices::planLeaves(LeafPlanner &Planner) {
  for (ObjectSlice &S : All) {
    if (!isLeaf(S))
      continue;
    if (!isPlain(S))
      return false;
    S.Leaf = Planner.addPart(S.Object, S.Begin, S.End);
    Planner.noteUse(S.Leaf, /*Reads=*/false, S.Written);
  }
  return true;
}

const ObjectSlice *Slices::around(const Access &Use, const Pointee &Target) const {
  if (const std::optional<ObjectSlice> Touched = sliceTouched(Objects, Use, Target))
    for (const ObjectSlice &S : All)
      if (S.Object == Target.Object && S.Begin <= Touched->Begin && Touched->End <= S.End)
        return &S;
  return nullptr;
}

} // namespace ferry
