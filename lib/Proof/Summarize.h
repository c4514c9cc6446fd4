#pragma once

#include "Kernel/ControlFlow.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// The code behind a summary's records, in the same order.
struct SummarySources {
  struct Source {
    llvm::Instruction *I; ///< A check's branch, or an access's marker.
    bool DependsOnData;
  };
  std::vector<Source> Checks, Accesses;
};

/// Fills the plan's summary from a kernel's access markers and numbered faults. `Flow` is that of the body.
SummarySources summarize(Kernel &K, const ControlFlow &Flow);

} // namespace ferry
