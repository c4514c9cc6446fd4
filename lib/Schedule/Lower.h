#pragma once

#include "Kernel/Kernel.h"
#include "Schedule/Fusion.h"
#include "Target/Target.h"

namespace ferry {

/// The launches to fuse. All families of devices must have the same entries, so the first one decides.
struct FusionChoice {
  llvm::ArrayRef<abi::CallSite> Sites;
  std::vector<SiteRun> Runs;
  bool IsFinal = false;
};

/// Turns a module of analysed kernels into one that holds only their entries, and completes their plans.
/// The result suits every architecture of the family. Returns the plans of the fused entries.
std::vector<abi::Fusion> lowerKernels(llvm::Module &M, llvm::MutableArrayRef<Kernel> Kernels, abi::Family Family,
                                      FusionChoice &ToFuse);

} // namespace ferry
