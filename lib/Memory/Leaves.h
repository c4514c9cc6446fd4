// Plans the leaves of a launch or of a `preload`: the arrays that move, and how the runtime finds each from the root.
#pragma once

#include "Kernel/Arguments.h"
#include "Memory/Pointee.h"

#include "llvm/ADT/DenseMap.h"

namespace ferry {

/// The host and the device must agree on the layout of each object that it is asked about.
class LeafPlanner {
public:
  LeafPlanner(const MemoryObjects &Objects, LeafPlan &Plan);

  /// The number in the plan of a host object. The first call adds it, with the objects on the way to it.
  uint32_t objectOf(unsigned Number);
  /// The leaf for a container's elements, for a raw pointer's array or for a level. The first call adds it.
  uint32_t leafOf(unsigned Elements);
  /// Says that a level's objects may have a class, whose pointer to a virtual table lies `Table` bytes after the
  /// level's own pointers. Returns the number of that among the level's classes.
  uint32_t classOf(unsigned Level, const KernelClass &Class, uint64_t Table);
  /// Says that an address in the object which `Holder` points into leads to a level. Returns the number of that among
  /// the level's sources.
  uint32_t sourceOf(unsigned Level, const Pointee &Holder, const Atom &Address);
  /// Says that a level of function pointers has that source, and may lead to that target.
  void addCallee(unsigned Level, const Pointee &Holder, const Atom &Address, const abi::RowClass &Target);
  /// Adds a leaf for some bytes of a host object.
  uint32_t addPart(unsigned Number, uint64_t Begin, uint64_t End);
  /// Says that the leaf must be on the device. Until then only its size or its address is taken to be needed.
  void noteUse(uint32_t Leaf, bool Reads, bool Writes);
  /// Records which members of an array's elements an access may touch.
  void noteMembers(const Pointee &Target, std::optional<uint64_t> Size, bool Writes);

private:
  uint32_t add(abi::Leaf Leaf, const TypeLayout *Container);

  const MemoryObjects &Objects;
  LeafPlan &Plan;
  llvm::DenseMap<unsigned, uint32_t> PlannedObjects, PlannedLeaves;
};

} // namespace ferry
