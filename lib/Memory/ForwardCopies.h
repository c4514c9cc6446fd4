// Reads a large by-value argument in place, where each thread would otherwise copy it and never change the copy.
#pragma once

#include "Memory/PointsTo.h"

namespace ferry {

/// Removes one such copy. Returns whether there was one, which outdates `Pointers`.
bool forwardCopies(const KernelCode &Code, PointsTo &Pointers);

} // namespace ferry
