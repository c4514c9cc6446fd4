// The stage that gives consecutive launches one more entry, in which each index does its work in all of them.
//
//     offload(n, [&](int i) { y[i] = x[i] + 1; });           for each i:  t = x[i] + 1;
//     offload(n, [&](int i) { z[i] = y[i] * 2; });     =>                 y[i] = t;  z[i] = t * 2;
//
// The launches are the fused entry's *parts*. The compiler only guesses, from their spelling, which of their arrays are
// the same. The runtime checks the guess, and proves with each launch's values that no index needs what another does in
// an earlier part. Otherwise it launches the parts one by one.
#pragma once

#include "Kernel/DeviceModule.h"
#include "Schedule/Schedule.h"

namespace ferry {

/// Cuts each sequence into the pieces that some launch could run as one. All targets must have the same fused entries,
/// so call this for the first target only.
std::vector<SiteRun> chooseFusions(llvm::ArrayRef<ScheduledKernel> Kernels, llvm::ArrayRef<abi::CallSite> Sites,
                                   llvm::ArrayRef<SiteRun> Sequences);

/// Adds an entry to the module for each of `Chosen`, and returns their plans. If this target's kernels cannot be fused
/// after all, the entry is empty and its plan lists no sites, so the runtime never launches it.
std::vector<abi::Fusion> fuseKernels(llvm::Module &M, llvm::ArrayRef<ScheduledKernel> Kernels,
                                     llvm::ArrayRef<abi::CallSite> Sites, llvm::ArrayRef<SiteRun> Chosen,
                                     const ScheduleOptions &Options);

} // namespace ferry
