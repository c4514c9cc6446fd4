// The pieces of memory that a kernel's pointers may point into.
//
// The host's objects form a tree. Its root is the object that the host passes to a launch, and each reference or
// container in an object leads to a child. The tree grows as its paths are followed.
#pragma once

#include "Kernel/Layout.h"
#include "ferry/abi/manifest.hpp"

#include "llvm/IR/Value.h"

#include <deque>
#include <map>

namespace ferry {

struct MemoryObject {
  enum class Kind : uint8_t {
    Host,     ///< The root, the target of a reference, or a virtual base.
    Elements, ///< The elements of a container.
    Local,
    Constant,
    Null,
  };

  Kind TheKind = Kind::Null;

  // For `Host` and `Elements`.
  const TypeLayout *Type = nullptr;     ///< The device's type of the object, or of the container.
  const TypeLayout *HostType = nullptr; ///< The same on the host. Null if the two disagree on the way from the root.
  unsigned Parent = abi::none;
  const Atom *Via = nullptr; ///< The address in the parent that leads here.
  uint64_t Entrance = 0;     ///< The byte that this address points to. It is not 0 if that is a base of the object.
  abi::Name Name;
  bool IsConst = false;
  bool ByValue = false; ///< The object is a copy that belongs to this launch alone.

  // For `Local` and `Constant`: the variable.
  llvm::Value *Base = nullptr;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isVirtualBase() const { return Via && Via->Type->is(TypeLayout::Kind::VirtualBase); }
  [[nodiscard]] abi::Name nameOf(const Atom &Member) const {
    return {.argument = Name.argument, .path = Name.path + Member.Path};
  }
  /// The name of the first member in a range of bytes, or of the whole argument if the range covers it.
  [[nodiscard]] abi::Name nameOf(uint64_t Begin, uint64_t End) const;
};

/// Numbers the objects. A reference to an object stays valid as more are added.
class MemoryObjects {
public:
  static constexpr unsigned Root = 0;

  /// With `SeesDerived`, a reference to a `Base<Derived>` leads into the whole `Derived`, since code may cast it so.
  MemoryObjects(const TypeLayout &HostRoot, const TypeLayout &DeviceRoot, bool SeesDerived);

  [[nodiscard]] const MemoryObject &operator[](unsigned Number) const { return All[Number]; }
  /// How many objects the tree has so far.
  [[nodiscard]] size_t pathCount() const { return Children.size() + 1; }

  /// The object that the address `Member` of the host object `Parent` points to.
  unsigned child(unsigned Parent, const Atom &Member);
  /// Adds an object that is not in the tree.
  unsigned add(MemoryObject::Kind Kind, llvm::Value *Base);

private:
  [[nodiscard]] std::pair<const TypeLayout *, uint64_t> targetOf(const Atom &Address) const;
  [[nodiscard]] const TypeLayout *hostTypeOf(const MemoryObject &Object) const;

  bool SeesDerived;
  std::deque<MemoryObject> All;
  std::map<std::tuple<unsigned, uint64_t, int64_t>, unsigned> Children;
};

} // namespace ferry
