// Frees a kernel from the host's memory.
//
// Before, the code reaches its arguments by following pointers from the root, as it would on the host. Afterwards it
// uses only launch values and leaves, and each access has a check.
#pragma once

#include "Kernel/Arguments.h"
#include "Kernel/Finding.h"
#include "Memory/PointsTo.h"

namespace ferry {

/// The kernel must have passed `checkAccessRules`. Returns what a launch must bring, and outdates `Pointers`.
KernelArguments bindArguments(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers,
                              Findings &Found);

} // namespace ferry
