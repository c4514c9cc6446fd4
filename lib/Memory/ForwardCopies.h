// Rewrites the block copies that go from the host's memory to a local variable.
#pragma once

#include "Memory/PointsTo.h"

namespace ferry {

// Each of these returns whether it changed the code, which outdates `Pointers`.

/// Reads one large by-value argument in place, where each thread would otherwise copy it and never change the copy.
bool forwardCopies(const KernelCode &Code, PointsTo &Pointers);

/// Copies each pointer that leads to a level once more, by a load and a store, since only a load can be replaced.
bool copyPointersSingly(const KernelCode &Code, PointsTo &Pointers);

} // namespace ferry
