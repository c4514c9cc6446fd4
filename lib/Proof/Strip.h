// Removes from a kernel's code what only the proof needed.
#pragma once

#include "Kernel/Code.h"
#include "ferry/abi/manifest.hpp"

namespace ferry {

/// Returns the bytes for each block that the `ReservePartials` marker asked for, or 0.
uint64_t stripProofMarkers(const KernelCode &Code);

/// For `bounds=off`. The checks stay until now because the race proof learns from them.
void stripBoundsChecks(const KernelCode &Code, llvm::ArrayRef<abi::FaultSite> Faults);

} // namespace ferry
