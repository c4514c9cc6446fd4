// Writes a kernel's inspector (see Inspection.h), from its summary.
//
// The code goes at the top of the body, behind a test of the launch value `inspection_step`. A variant that assumes
// anything takes that value to be 0, and so has no inspector.
#pragma once

#include "Writes/Inspection.h"
#include "Writes/SharedWrites.h"

namespace ferry {

/// Also notes, in the summary, the leaves and the launch values, what is inspected and what that depends on.
std::vector<WriteReport> addInspector(Kernel &K, const SummarySources &Sources, Inspection &Plan,
                                      const SourceFiles &Files);

} // namespace ferry
