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
  static bool isFollowed(const TypeLayout *Target) {
    return Target && Target->Name != "char" && !StringRef(Target->Name).starts_with("std::basic_");
  }

  static bool isLinked(const TypeLayout &Type) {
    return Type.is(TypeLayout::Kind::Record) && any_of(Type.atoms(), [&](const Atom &Member) {
             return Member.Type->is(TypeLayout::Kind::Pointer) && Member.Type->Element &&
                    Member.Type->Element->Name == Type.Name;
           });
  }

  /// The host goes on reading an array of nothing but containers or pointers, if only for their sizes.
  void stageArray(unsigned Array) {
    const TypeLayout &Element = *Objects[Array].held();
    const bool OnlyLeadsOn = !Element.IsPlain && all_of(Element.atoms(), [](const Atom &Member) {
      return Member.Container || Member.Type->is(TypeLayout::Kind::Pointer);
    });
    stage(Planner.leafOf(Array), Objects[Array].IsConst || OnlyLeadsOn);
    if (Element.IsPlain)
      return;
    Above.push_back(Array);
    for (const Atom &Member : Element.atoms())
      if (!Member.Loose && Element.slotsLike(Member).front() == Member.slot() &&
          (Member.Type->is(TypeLayout::Kind::DataPointer) ||
           (Member.Type->is(TypeLayout::Kind::Pointer) && isFollowed(Member.Type->Element) &&
            (isLinked(*Member.Type->Element) || !is_contained(Enclosing, Member.Type->Element)))))
        stageLevel(Array, Member);
    Above.pop_back();
  }

  /// A member that leads to a type which is on the way to it leads back to that level.
  void stageLevel(unsigned Holder, const Atom &Address) {
    constexpr size_t MostLeaves = 256;
    if (Result.Leaves.size() >= MostLeaves)
      return;
    unsigned Level = Objects.child(Holder, Address);
    const auto *Earlier = find_if(
        Above, [&](unsigned Some) { return Objects[Some].isLevel() && Objects[Some].Type == Objects[Level].Type; });
    const TypeLayout &Element = *Objects[Level].held();
    if (Earlier != Above.end())
      Result.Leaves[Planner.leafOf(Level = *Earlier)].level.is_linked = true;
    else if (Objects[Level].Rows == abi::Rows::objects && (Element.IsPlain || Element.is(TypeLayout::Kind::Pointer)))
      Objects.takeRowsAsArrays(Level);
    Planner.sourceOf(Level, {.Object = Holder}, Address);
    if (Earlier == Above.end())
      stageArray(Level);
  }

  void visitPointer(unsigned Number, const Atom &Pointer) {
    constexpr unsigned MostInARow = 2; // Objects that point to each other have very many paths.
    const TypeLayout *Target = Pointer.Type->Element;
    if (!isFollowed(Target) || (is_contained(Enclosing, Target) && !isLinked(*Target)))
      return;
    if (isLinked(*Target)) {
      const unsigned Level = Objects.makeLinked(Objects.child(Number, Pointer));
      Planner.sourceOf(Level, {.Object = Number}, Pointer);
      stageArray(Level);
    } else if (Target->IsPlain || Target->is(TypeLayout::Kind::Pointer)) {
      Objects.takeAsArray(Number, Pointer);
      if (const unsigned Array = Objects.child(Number, Pointer); Objects[Array].is(MemoryObject::Kind::Elements))
        stageArray(Array);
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
      stageArray(Objects.child(Number, Member));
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
  SmallVector<unsigned> Above; ///< The arrays and levels on the way to the present one.
  unsigned Pointers = 0;       ///< How many raw pointers lead to the present object.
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
