#pragma once

#include "Memory/Footprint.h"

namespace ferry {

/// Rewrites a kernel so that it needs no root: reads of host objects become launch values, other accesses go to leaves
/// and to the argument block, and each of those is checked against the bounds of what it reaches.
void bindArguments(Kernel &K, PointsTo &Pointers, Footprint &Uses);

/// Reads a large by-value argument in place, where a thread would otherwise copy it and never change the copy.
/// Returns whether it did, which outdates `Pointers`.
bool forwardCopies(Kernel &K, PointsTo &Pointers);

} // namespace ferry
