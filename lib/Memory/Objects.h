// The pieces of memory that a kernel's pointers may point into.
//
// The host's objects form a tree. Its root is the object that the host passes to a launch, and each reference or
// container in an object leads to a child. The tree grows as its paths are followed.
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
    Elements, ///< The elements of a container, or the array that a raw pointer leads into.
    Local,
    Constant,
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

  // For `Local` and `Constant`: the variable.
  llvm::Value *Base = nullptr;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isVirtualBase() const { return Via && Via->Type->is(TypeLayout::Kind::VirtualBase); }
  /// Whether `Via` is a raw pointer. Addresses in such an object keep the host's values in a kernel.
  [[nodiscard]] bool isPointee() const { return Via && Via->Type->is(TypeLayout::Kind::Pointer); }
  /// Whether it is a raw pointer's array whose elements are not known to be plain data.
  [[nodiscard]] bool mayHoldAddresses() const {
    return is(Kind::Elements) && isPointee() && (!Type->Element || !Type->Element->IsPlain);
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
  [[nodiscard]] size_t pathCount() const { return Children.size() + 1; }

  /// The object that the address `Member` of the host object `Parent` points to.
  unsigned child(unsigned Parent, const Atom &Member);
  /// One element of the array that the raw pointer to `Pointee` leads into.
  unsigned element(unsigned Pointee, const abi::Subscript &Subscript);
  /// What an address that is loaded from an array leads to.
  unsigned unknownIn(unsigned Array);
  /// A raw pointer is taken to lead to one object, until this is called for it. Returns false if it has been.
  bool takeAsArray(unsigned Parent, const Atom &Pointer) { return Arrays.emplace(Parent, Pointer.Offset).second; }
  /// Adds an object that is not in the tree.
  unsigned add(MemoryObject::Kind Kind, llvm::Value *Base);

private:
  [[nodiscard]] std::pair<const TypeLayout *, uint64_t> targetOf(const Atom &Address) const;
  unsigned addChild(unsigned Parent, const Atom &Member, MemoryObject::Kind Kind);
  [[nodiscard]] bool isLinkOfChain(unsigned Parent, const Atom &Pointer) const;
  [[nodiscard]] const TypeLayout *hostTypeOf(const MemoryObject &Object) const;

  bool SeesDerived;
  std::deque<MemoryObject> All;
  std::map<std::tuple<unsigned, uint64_t, int64_t>, unsigned> Children;
  std::map<std::tuple<unsigned, uint64_t, int64_t, unsigned, uint64_t, uint8_t, bool>, unsigned> Subscripted;
  std::map<unsigned, unsigned> Unknowns;
  std::set<std::pair<unsigned, uint64_t>> Arrays;
};

} // namespace ferry
