// Decides how each part of a host object that a kernel touches gets to the device.
//
//   a load from a known place that no index writes      becomes a launch value
//   a small array that is only read                     is copied into the argument block
//   anything written, and a large array                 becomes a leaf
//   in an understudy, a number behind a raw pointer     becomes a leaf
#pragma once

#include "Memory/Accesses.h"
#include "Memory/Leaves.h"

namespace ferry {

class Slices {
public:
  /// Sets `IsLaunchValue` in the accesses, and gathers what the others touch into slices that do not overlap.
  Slices(const MemoryObjects &Objects, std::vector<TracedAccess> &Accesses, bool IsUnderstudy);

  /// Plans the slices that move as leaves. Returns false if one of them holds an address, which cannot move so.
  bool planLeaves(LeafPlanner &Planner);

  /// The slice that an access falls into. Null if the target is not a host object, or if the access misses it.
  [[nodiscard]] const ObjectSlice *around(const Access &Use, const Pointee &Target) const;

private:
  [[nodiscard]] bool couldBeLaunchValue(const TracedAccess &Traced) const;
  [[nodiscard]] bool staysInMemory(unsigned Object) const { return IsUnderstudy && Objects[Object].isPointedNumber(); }
  [[nodiscard]] bool isLeaf(const ObjectSlice &S) const;
  [[nodiscard]] bool isPlain(const ObjectSlice &S) const;
  void add(ObjectSlice New);

  const MemoryObjects &Objects;
  bool IsUnderstudy;
  std::vector<ObjectSlice> All;
};

} // namespace ferry
