// A pointer to a function or to a virtual table has the host's value if it comes from the host's data, and the device's
// if the kernel has made it. So a comparison must allow for either.
#pragma once

#include "Memory/Accesses.h"
#include "Memory/Leaves.h"

namespace ferry {

/// Turns each `IsTarget` marker, and each comparison with a function, into the comparisons that it needs. Removes the
/// cases of virtual calls for classes that their objects cannot have. Returns whether the code has changed.
bool resolveCodePointers(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers);

/// Gives the host's pointers that the kernel calls through a level, so that the runtime checks them before the launch.
/// Removes the `Calls` markers.
void planCalledPointers(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers,
                        llvm::ArrayRef<TracedAccess> Accesses, LeafPlanner &Planner);

/// Whether an instruction compares a function's address on the host with one on the device.
bool comparesMixedFunctions(const llvm::Instruction &I, PointsTo &Pointers);

} // namespace ferry
