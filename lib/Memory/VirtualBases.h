// Code finds a virtual base through the virtual table of its object, and a host object's table stays on the host. So
// the runtime must look the base up before the launch.
//
//   object + *(*object + slot)     becomes     call @ferry.virtual_base(object, slot)
#pragma once

#include "Memory/PointsTo.h"

namespace ferry {

/// Returns whether it marked any, which outdates `Pointers`.
bool markVirtualBases(const KernelCode &Code, PointsTo &Pointers);

} // namespace ferry
