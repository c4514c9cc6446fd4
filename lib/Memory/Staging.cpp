#include "Memory/Staging.h"

#include "Memory/Leaves.h"

#include "llvm/ADT/STLExtras.h"

#include <llvm/Support/SaveAndRestore.h>
#include <set>

using namespace llvm;

namespace ferry {
namespace {

/// A launch moves what its code touches. A `preload` has no code to go by, so this walks every path from its object.
class StagingWalk {
public:
  StagingWalk(const TypeLayout &Root, bool Mutable, Staging &Result)
      : Mutable(Mutable), Result(Result), Objects({.HostRoot = &Root, .DeviceRoot = &Root}, /*SeesDerived=*/false),
        Planner(Objects, Result) {}

  void run() {
    const unsigned Number = Objects.child(MemoryObjects::Root, Objects[MemoryObjects::Root].Type->atoms().front());
    if (const MemoryObject &Staged = Objects[Number]; !Staged.Type->IsPlain)
      visit(Number);
    else if (Staged.Type->dataSize() != 0)
      stage(Planner.addPart(Number, 0, Staged.Type->dataSize()), Staged.IsConst);
  }

private:
  void stage(uint32_t Leaf, bool IsConst) { Planner.noteUse(Leaf, /*Reads=*/false, Mutable && !IsConst); }

  /// Text and untyped memory are left alone, since libraries tend to keep pointers to those.
  void visitPointer(unsigned Number, const Atom &Pointer) {
    constexpr unsigned MostInARow = 2; // Objects that point to each other have very many paths.
    const TypeLayout *Target = Pointer.Type->Element;
    if (!Target || Target->Name == "char" || StringRef(Target->Name).starts_with("std::basic_") ||
        is_contained(Enclosing, Target))
      return;
    if (Target->IsPlain) {
      Objects.takeAsArray(Number, Pointer);
      if (const unsigned Array = Objects.child(Number, Pointer); Objects[Array].is(MemoryObject::Kind::Elements))
        stage(Planner.leafOf(Array), Objects[Array].IsConst);
    } else if (const unsigned Object = Objects.child(Number, Pointer);
               Pointers < MostInARow && Objects[Object].is(MemoryObject::Kind::Host)) {
      const SaveAndRestore Further(Pointers, Pointers + 1);
      visit(Object);
    }
  }

  void visitMember(unsigned Number, const Atom &Member) {
    using enum TypeLayout::Kind;
    if (Member.Loose) {
      Result.Obstacle = Result.Obstacle ? Result.Obstacle : &Member;
    } else if (Member.Type->is(Pointer)) {
      visitPointer(Number, Member);
    } else if (Member.Type->is(Reference)) {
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
  unsigned Pointers = 0; ///< How many raw pointers lead to the present object.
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
