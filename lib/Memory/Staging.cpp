#include "Memory/Staging.h"

#include "Memory/Footprint.h"

#include <set>

using namespace llvm;

namespace ferry {
namespace {

using TypeKind = TypeLayout::Kind;

class StagingPlanner {
public:
  explicit StagingPlanner(bool Mutable) : Mutable(Mutable) {}

  Staging plan(const TypeLayout &Root) {
    Result.Plan.objects.push_back({.size = Root.Size});
    follow(0, Root.atoms().front(), {.argument = 0, .path = {}});
    if (!Result.Plan.leaves.empty())
      Result.Obstacle = nullptr;
    return std::move(Result);
  }

private:
  void addLeaf(abi::Leaf Leaf, bool IsConst, const TypeLayout *Container) {
    Leaf.accessed = true;
    Leaf.written = Mutable && !IsConst;
    Result.Plan.leaves.push_back(std::move(Leaf));
    Result.LeafContainers.push_back(Container);
  }

  uint32_t addObject(uint32_t Parent, abi::Link How, uint64_t Distance, uint64_t Size) {
    Result.Plan.objects.push_back({.parent = Parent, .link = How, .distance = Distance, .size = Size});
    return Result.Plan.objects.size() - 1;
  }

  void follow(uint32_t Parent, const Atom &Reference, const abi::Name &Name) {
    const TypeLayout &Type = *Reference.Type->Element;
    if (!is_contained(Path, &Type)) // Otherwise it leads back to an enclosing object.
      visit(addObject(Parent, abi::Link::reference, Reference.Offset, Type.Size), Type, Reference.Type->ElementIsConst,
            Name);
  }

  void visit(uint32_t Object, const TypeLayout &Type, bool IsConst, const abi::Name &Name) {
    if (Type.IsPlain && Path.empty()) {
      addLeaf({.name = Name, .object = Object, .element_size = Type.Size, .alignment = Type.Alignment}, IsConst,
              nullptr);
      return;
    }

    Path.push_back(&Type);
    for (const Atom &Member : Type.atoms()) {
      abi::Leaf Leaf{.name = {.argument = Name.argument, .path = Name.path + Member.Path}, .object = Object};
      if (Member.Type->is(TypeKind::Reference)) {
        follow(Object, Member, Leaf.name);
      } else if (Member.Type->is(TypeKind::DataPointer)) {
        const TypeLayout &Container = *Member.Container;
        Leaf.offset = Member.ContainerOffset;
        Leaf.element_size = Container.Element->Size;
        Leaf.alignment = Container.Element->Alignment;
        addLeaf(Leaf, Container.ElementIsConst || (Container.ConstReachesElements && (IsConst || Member.IsConst)),
                &Container);
      } else if (Member.Type->IsPlain && Member.Type->Size > MaxInlineArray) {
        Leaf.offset = Member.Offset;
        Leaf.element_size = Member.Type->Size;
        Leaf.alignment = Type.Alignment;
        addLeaf(Leaf, IsConst || Member.IsConst, nullptr);
      } else if (Member.Type->is(TypeKind::Refused) && !Result.Obstacle) {
        Result.Obstacle = &Member;
      }
    }
    // A class lists all its virtual bases, and each of its bases lists some of them again.
    for (const Atom &Base : Type.virtualBases()) {
      const TypeLayout &Held = *Base.Type->Element;
      const abi::Name BaseName{.argument = Name.argument, .path = Name.path + Base.Path};
      if (!Bases.emplace(BaseName.path, &Held).second)
        continue;
      const uint32_t Table = addObject(Object, abi::Link::part, Base.Offset, sizeof(void *));
      visit(addObject(Table, abi::Link::virtual_base, -Base.Type->Slot, Held.Size), Held, IsConst || Base.IsConst,
            BaseName);
    }
    Path.pop_back();
  }

  bool Mutable;
  Staging Result;
  SmallVector<const TypeLayout *> Path;
  std::set<std::pair<std::string, const TypeLayout *>> Bases; ///< The virtual ones so far, with their objects' paths.
};

} // namespace

Staging planStaging(const TypeLayout &Root, bool Mutable) { return StagingPlanner(Mutable).plan(Root); }

} // namespace ferry
