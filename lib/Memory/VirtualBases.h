#pragma once

#include "Memory/PointsTo.h"

namespace ferry {

/// Code finds a virtual base through its object's table, which for a host object stays on the host. This marks such
/// steps, so that the runtime takes them before the launch. Returns whether there were any, which outdates `Pointers`.
bool markVirtualBases(Kernel &K, PointsTo &Pointers);

} // namespace ferry
