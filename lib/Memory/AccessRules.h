// Refuses accesses that could not be carried out on a device: a write through const, a change to a container's size,
// a member that cannot move, or one that the host and the device lay out differently.
#pragma once

#include "Kernel/Finding.h"
#include "Memory/PointsTo.h"

namespace ferry {

void checkAccessRules(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found);

} // namespace ferry
