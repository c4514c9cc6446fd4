// Describes where a kernel reads and writes, and when it faults, as integer expressions (see ferry/abi/summary.hpp).
//
// The prover evaluates the summary: the compiler with made-up values, and the runtime with those of each launch.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// The code behind a summary's checks and accesses, in the same order.
struct SummarySources {
  struct Source {
    llvm::Instruction *I; ///< A check's branch, or an access's marker.
    bool DependsOnData;   ///< Its condition or its offset has a part that the summary cannot describe.
  };
  std::vector<Source> Checks, Accesses;
};

/// The kernel must be bound, and its faults numbered. The code is left with each loop in LLVM's simplified form.
/// With `FollowsOccasionalChanges`, a variable that only some rounds of a loop change is described too, as `count` is
/// in `if (wanted) ++count`.
std::pair<KernelSummary, SummarySources> summarize(const Kernel &K, const SourceFiles &Files,
                                                   bool FollowsOccasionalChanges);

} // namespace ferry
