// Gives an access its check, points it at the device's memory, and announces it to the summary.
//
//   store float %v, ptr %y_i     becomes     if (!(%i <u y.count)) fault(address)
//                                            call @ferry.access(leaf y, write, 4 * %i, 4, true)
//                                            store float %v, ptr %y_i
#pragma once

#include "Memory/Arena.h"
#include "Memory/CallerLocals.h"
#include "Memory/RowPointers.h"
#include "Memory/Slices.h"

namespace ferry {

/// Does so for all accesses that are not launch values, and erases the `Claim` markers among them.
void addBoundsChecks(const KernelSignature &Signature, const KernelCode &Code, const MemoryObjects &Objects,
                     llvm::ArrayRef<TracedAccess> Accesses, const Slices &Parts, CallerLocals &Callers,
                     LaunchValues &Values, RowPointers &Rows, ArenaPointers &Arena);

} // namespace ferry
