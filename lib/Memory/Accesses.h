// Pairs each of a kernel's accesses with what it may touch.
#pragma once

#include "Kernel/Access.h"
#include "Memory/PointsTo.h"

namespace ferry {

struct TracedAccess {
  Access Use;
  PointsTo::Set Targets;
  /// Whether it loads from a known place in a host object that no index writes. `Slices` decides this.
  bool IsLaunchValue = false;

  [[nodiscard]] bool isClaim() const { return isMarker(&Use.instruction(), Marker::Claim); }
};

/// All accesses, in the order of the code.
std::vector<TracedAccess> traceAccesses(const KernelCode &Code, PointsTo &Pointers);

/// A range of bytes in a host object.
struct ObjectSlice {
  unsigned Object = 0;
  uint64_t Begin = 0, End = 0;
  bool Written = false;
  bool Indexed = false;      ///< An access may fall anywhere in it.
  uint32_t Leaf = abi::none; ///< Set by `Slices`, if the range moves as a leaf.
};

/// The bytes that an access may touch: its own, or the whole member if its place varies.
/// Returns nothing if the target is not a host object, or if the access misses it.
std::optional<ObjectSlice> sliceTouched(const MemoryObjects &Objects, const Access &Use, const Pointee &Target);

/// The code that tells where an access falls in one of its targets.
struct Placing {
  llvm::Value *IsInside = nullptr;
  llvm::Value *Address = nullptr;                 ///< On the device. It is null if the access's own pointer serves.
  llvm::Value *Offset = nullptr;                  ///< For the summary.
  llvm::Value *InRow = nullptr, *Bytes = nullptr; ///< For a fault's message: the offset in a row, and the row's size.
};

} // namespace ferry
