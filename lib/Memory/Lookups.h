// Marks the steps from one host object to another that the runtime must take before the launch, since the kernel could
// not: to a virtual base, whose offset is in a table on the host, and to an element that holds addresses.
//
//   object + *(*object + slot)     becomes     call @ferry.virtual_base(object, slot)
//   &tiles[t]                      becomes     call @ferry.element(tiles, t)
#pragma once

#include "Memory/PointsTo.h"

namespace ferry {

/// Returns whether it marked any, which outdates `Pointers`.
bool markLookups(const KernelCode &Code, PointsTo &Pointers);

} // namespace ferry
