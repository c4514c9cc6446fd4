// The stage that merges a chain of checks into one branch, ahead of the loads between them.
//
//     if (i >= n) fault(1);                if (i >= n || j >= n) {
//     a = x[i];                              if (i >= n) fault(1); else fault(2);
//     if (j >= n) fault(2);        =>      }
//     b = x[j];                            a = x[i];  b = x[j];
//
// A GPU does not start a load before the check above it, so a gather would otherwise wait for one load at a time. The
// fault that is reported stays the same. Stores before it may be left out, which is allowed after a fault.
#pragma once

#include "Schedule/Options.h"

namespace ferry {

/// This follows the optimiser, which would otherwise separate the checks again. It applies only to schedules on a grid.
void batchChecks(llvm::Module &Optimized, const ScheduleOptions &Options);

} // namespace ferry
