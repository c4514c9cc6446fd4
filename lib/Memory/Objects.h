// The pieces of memory that a kernel's pointers may point into.
//
// The host's objects form a tree. Its root is the object that the host passes to a launch, and each reference or
// container in an object leads to a child. So does each of those in an array's elements: that child is a level, which
// stands for what it leads to from all of them. The tree grows as its paths are followed. A linked structure has no end
// to its paths, so there several of them lead to one level.
#pragma once

#include "Kernel/Layout.h"
#include "ferry/abi/manifest.hpp"

#include "Kernel/Signature.h"
#include "llvm/IR/Value.h"

#include <deque>
#include <map>
#include <set>

namespace ferry {

struct MemoryObject {
  enum class Kind : uint8_t {
    Host,     ///< A root, a virtual base, or the one object that a reference or a pointer leads to.
    Elements, ///< The elements of a container, the array that a raw pointer leads into, or a level.
    Local,
    Arena, ///< The blocks that one place in the kernel allocates.
    Constant,
    Function,
    Null,
    Unknown, ///< Whatever an address leads to that the runtime cannot find before the launch.
  };

  Kind TheKind = Kind::Null;

  // For `Host` and `Elements`.
  const TypeLayout *Type = nullptr;     ///< The device's type of the object, the container or the pointer.
  const TypeLayout *HostType = nullptr; ///< The same on the host. Null if the two disagree on the way from the root.
  unsigned Parent = abi::none;
  const Atom *Via = nullptr; ///< The address in the parent that leads here.
  uint64_t Entrance = 0;     ///< The byte that this address points to. It is not 0 if that is a base of the object.
  abi::Name Name;
  bool IsConst = false;
  bool ByValue = false;         ///< The object is a copy that belongs to this launch alone.
  bool IsBehindPointer = false; ///< A raw pointer lies on the way to it, so it need not exist.
  /// If it is an element of a pointer's array: which one. Here `object` is a number among the `MemoryObjects`.
  std::optional<abi::Subscript> Subscript;
  const KernelClass *Class = nullptr; ///< Set if it is its parent, seen as a derived class.
  abi::Rows Rows = abi::Rows::none;
  bool IsLinked = false; ///< As for an `abi::Level`.

  const TypeLayout *Obstacle = nullptr; ///< For `Unknown`: the member's type, if that cannot move.

  // For `Local` and `Constant`: the variable. For `Arena`: the marker.
  llvm::Value *Base = nullptr;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isThreadsOwn() const { return is(Kind::Local) || is(Kind::Arena); }
  [[nodiscard]] bool isVirtualBase() const { return Via && Via->Type->is(TypeLayout::Kind::VirtualBase); }
  [[nodiscard]] bool isLevel() const { return Rows != abi::Rows::none; }
  /// Whether the runtime finds it as it would through a raw pointer. Addresses in it keep the host's values in a
  /// kernel.
  [[nodiscard]] bool isPointee() const {
    return Subscript || Class || (Via && Via->Type->is(TypeLayout::Kind::Pointer) && !isLevel());
  }
  [[nodiscard]] bool isPointedNumber() const { return isPointee() && Type->is(TypeLayout::Kind::Scalar); }
  /// Whether it is an array whose elements are not known to be plain data.
  [[nodiscard]] bool mayHoldAddresses() const {
    return is(Kind::Elements) && (!Type->Element || !Type->Element->IsPlain);
  }
  /// The type of the object, or of each element, or else that of `View`. It is null if that is unknown.
  [[nodiscard]] const TypeLayout *held(const KernelClass *View = nullptr) const {
    if (View)
      return View->Type;
    return is(Kind::Elements) ? Type->Element : Type;
  }
  [[nodiscard]] abi::Name nameOf(const Atom &Member) const;
  /// The name of the first member in a range of bytes, or of the whole argument if the range covers it.
  [[nodiscard]] abi::Name nameOf(uint64_t Begin, uint64_t End) const;
};

/// Numbers the objects. A reference to an object stays valid as more are added.
class MemoryObjects {
public:
  static constexpr unsigned Root = 0;
  static constexpr unsigned Variables = 1; ///< A second root: the table of the addresses of globals.

  /// With `SeesDerived`, a reference to a `Base<Derived>` leads into the whole `Derived`, since code may cast it so.
  MemoryObjects(const KernelSignature &Roots, bool SeesDerived);

  [[nodiscard]] const MemoryObject &operator[](unsigned Number) const { return All[Number]; }
  /// How many objects the tree has so far.
  [[nodiscard]] size_t pathCount() const { return Children.size() + Levels.size() + Derived.size() + 1; }

  /// The object that an address in `Parent` points to. `Member` is an atom of `Parent.held(View)`.
  unsigned child(unsigned Parent, const Atom &Member, const KernelClass *View = nullptr);
  /// The level that it leads to. Unlike `child`, this gives a pointer to code a level too.
  unsigned levelAt(unsigned Parent, const Atom &Member, const KernelClass *View);
  /// A host object as a class that is derived from its own. `Table` is where both have a pointer to a virtual table.
  unsigned derived(unsigned Base, const Atom &Table, const KernelClass &Class);
  /// One element of the array that the raw pointer to `Pointee` leads into.
  unsigned element(unsigned Pointee, const abi::Subscript &Subscript);
  /// What an address leads to that cannot be followed. `Member` is null if it is not known where in `Parent` that lies.
  unsigned unknownIn(unsigned Parent, const Atom *Member = nullptr);
  /// Call this for two objects that one pointer may lead to. If they are links of one chain, it has their paths lead to
  /// one level from now on, and returns true.
  bool joinLinks(unsigned Earlier, unsigned Later);
  /// A raw pointer is taken to lead to one object, until this is called for it. Returns false if it has been.
  bool takeAsArray(unsigned Parent, const Atom &Pointer) { return Arrays.emplace(Parent, Pointer.Offset).second; }
  /// The same for a level of pointers, which stays the same object.
  void takeRowsAsArrays(unsigned Level) { All[Level].Rows = abi::Rows::arrays; }
  /// Has a pointer or a reference in a host object lead to a linked level of its own, and returns that.
  unsigned makeLinked(unsigned Object);
  /// Adds an object that is not in the tree.
  unsigned add(MemoryObject::Kind Kind, llvm::Value *Base);

private:
  [[nodiscard]] std::pair<const TypeLayout *, uint64_t> targetOf(const Atom &Address) const;
  /// An address in an object: the object, the class that it is seen as, and the address's first slot.
  using Link = std::tuple<unsigned, const KernelClass *, uint64_t>;

  unsigned addChild(unsigned Parent, const Atom &Member, MemoryObject::Kind Kind);
  unsigned addLevel(const Link &From, const Atom &Member);
  [[nodiscard]] unsigned entryOf(unsigned Number) const;
  [[nodiscard]] bool areAlike(unsigned First, unsigned Second) const;
  [[nodiscard]] const TypeLayout *hostTypeOf(const MemoryObject &Object, const KernelClass *View = nullptr) const;

  bool SeesDerived;
  std::deque<MemoryObject> All;
  std::map<std::tuple<unsigned, uint64_t, int64_t>, unsigned> Children;
  std::map<std::tuple<unsigned, uint64_t, int64_t, unsigned, uint64_t, uint8_t, bool>, unsigned> Subscripted;
  std::map<std::pair<unsigned, const Atom *>, unsigned> Unknowns;
  std::map<std::tuple<unsigned, uint64_t, const KernelClass *>, unsigned> Derived;
  std::map<Link, unsigned> Levels;
  std::set<std::pair<unsigned, uint64_t>> Arrays;
};

} // namespace ferry
