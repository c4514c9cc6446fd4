// Sorts what a kernel reaches into launch values and leaves, and holds each use against the rules and the host's
// layout.
#pragma once

#include "Kernel/Access.h"
#include "Memory/PointsTo.h"

namespace ferry {

/// Bytes of a host object that need an address on the device: a leaf, or else a copy in the argument block.
struct Window {
  unsigned Object = 0;
  uint64_t Begin = 0, End = 0;
  bool Written = false;
  bool Indexed = false;
  uint32_t Leaf = abi::none;
};

/// An access with all that its pointer may point to.
struct Reach {
  Access Use;
  PointsTo::Set Targets;
  bool IsLaunchValue = false; ///< A load of something that no index changes, at a known place.
};

class Footprint {
public:
  /// Adds findings to the kernel. Only if there are none does it go on to fill the plan's objects and leaves.
  Footprint(Kernel &K, PointsTo &Pointers);

  [[nodiscard]] llvm::ArrayRef<Reach> reaches() const { return Reaches; }
  /// Null where the access misses the object altogether.
  [[nodiscard]] const Window *windowOf(const Access &Use, const Pointee &Target) const;

  /// The leaf for an `Elements` object.
  uint32_t leafOf(unsigned Number);
  /// The launch value that stands for the entrance of a `Host` object, or the start of an `Elements` one.
  abi::Value baseOf(unsigned Number);
  /// The launch value for some bytes of a host object, taken as they are.
  abi::Value bytesOf(unsigned Number, uint64_t Begin, uint64_t End);
  /// The launch value that replaces an address in a host object.
  abi::Value translationOf(unsigned Number, const Atom &Address);
  /// The number of the launch value that holds a window which is not a leaf.
  unsigned copyOf(const Window &W);

private:
  [[nodiscard]] std::optional<Window> extentOf(const Access &Use, const Pointee &Target) const;
  [[nodiscard]] bool couldBeLaunchValue(const Reach &R) const;
  [[nodiscard]] bool isLeaf(const Window &W) const;
  void check(const Reach &R);
  void checkHostBytes(const Access &Use, const Window &Extent);
  void addWindow(Window New);
  void chooseWindows();
  [[nodiscard]] const TypeLayout *hostType(unsigned Number) const;
  [[nodiscard]] abi::Name nameOf(unsigned Number, uint64_t Begin, uint64_t End) const;
  uint32_t planObject(unsigned Number);

  Kernel &K;
  PointsTo &Pointers;
  std::vector<Reach> Reaches;
  std::vector<Window> Windows;
  llvm::DenseMap<unsigned, uint32_t> PlanObjects, Leaves;
};

} // namespace ferry
