// Lists the places where a kernel can fault, so that a fault need only send the runtime a number.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// Replaces each `Fault` marker by a call of `report_fault`, whose first argument is a position in the returned list.
/// That begins with `Sites`, the faults that were numbered earlier.
std::vector<abi::FaultSite> numberFaults(const Kernel &K, const SourceFiles &Files,
                                         std::vector<abi::FaultSite> Sites = {});

} // namespace ferry
