// The stage that decides how proved kernels run: it gives each its variants, and each variant an entry.
#pragma once

#include "Kernel/Kernel.h"
#include "Schedule/ArgumentBlock.h"
#include "Schedule/Options.h"

namespace ferry {

struct ScheduledKernel {
  const Kernel *Proved;
  ArgumentBlock Arguments; ///< It is sealed.
  abi::Plan Plan;          ///< The proved kernel's, completed with the argument block and the variants.
};

/// Adds an entry to the module for each variant of each kernel, and makes all else internal, so that the optimiser
/// deletes what no entry needs. The kernels' own functions are copied, and stay as they are. The module then suits
/// every architecture of its target.
std::vector<ScheduledKernel> scheduleKernels(llvm::Module &M, llvm::ArrayRef<Kernel> Kernels,
                                             const ScheduleOptions &Options);

} // namespace ferry
