#include "Memory/Staging.h"

#include "Memory/Leaves.h"

#include "llvm/ADT/STLExtras.h"

#include <set>

using namespace llvm;

namespace ferry {
namespace {

/// A launch moves what its code touches. A `preload` has no code to go by, so this walks every path from its object.
class StagingWalk {
public:
  StagingWalk(const TypeLayout &Root, bool Mutable, Staging &Result)
      : Mutable(Mutable), Result(Result), Objects(Root, Root, /*SeesDerived=*/false), Planner(Objects, Result) {}

  void run() {
    const unsigned Number = Objects.child(MemoryObjects::Root, Objects[MemoryObjects::Root].Type->atoms().front());
    if (const MemoryObject &Staged = Objects[Number]; !Staged.Type->IsPlain)
      visit(Number);
    else if (Staged.Type->dataSize() != 0)
      stage(Planner.addPart(Number, 0, Staged.Type->dataSize()), Staged.IsConst);
  }

private:
  void stage(uint32_t Leaf, bool IsConst) { Planner.noteUse(Leaf, /*Reads=*/false, Mutable && !IsConst); }

  void visitMember(unsigned Number, const Atom &Member) {
    using enum TypeLayout::Kind;
    if (Member.Type->is(Reference)) {
      if (!is_contained(Enclosing, Member.Type->Element)) // A reference back to an enclosing object would never end.
        visit(Objects.child(Number, Member));
    } else if (Member.Type->is(DataPointer)) {
      const unsigned Elements = Objects.child(Number, Member);
      stage(Planner.leafOf(Elements), Objects[Elements].IsConst);
    } else if (Member.Type->IsPlain && Member.Type->Size > MaxInlineArray) {
      stage(Planner.addPart(Number, Member.Offset, Member.end()), Objects[Number].IsConst || Member.IsConst);
    } else if (Member.Type->is(Refused) && !Result.Obstacle) {
      Result.Obstacle = &Member;
    }
  }

  void visit(unsigned Number) {
    const MemoryObject &Object = Objects[Number];
    Enclosing.push_back(Object.Type);
    for (const Atom &Member : Object.Type->atoms())
      visitMember(Number, Member);
    for (const Atom &Base : Object.Type->virtualBases())
      if (SeenBases.emplace(Object.nameOf(Base).path, Base.Type->Element).second)
        visit(Objects.child(Number, Base));
    Enclosing.pop_back();
  }

  bool Mutable;
  Staging &Result;
  MemoryObjects Objects;
  LeafPlanner Planner;
  SmallVector<const TypeLayout *> Enclosing;
  /// A class lists all its virtual bases, and each of its bases lists some of them again. A base is known by its type
  /// and by the path to the object that has it.
  std::set<std::pair<std::string, const TypeLayout *>> SeenBases;
};

} // namespace

Staging planStaging(const TypeLayout &Root, bool Mutable) {
  assert(Root.Fields.size() == 1 && Root.Fields.front().Argument == 0U);
  Staging Result;
  StagingWalk(Root, Mutable, Result).run();
  if (!Result.Leaves.empty())
    Result.Obstacle = nullptr;
  return Result;
}

} // namespace ferry
