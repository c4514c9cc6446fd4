#pragma once

#include "Analysis/Kernel.h"
#include "Device/Target.h"

namespace ferry {

/// Turns a module of analysed kernels into one that holds only their entries, and completes their plans.
/// The result suits every architecture of the family.
void lowerKernels(llvm::Module &M, llvm::MutableArrayRef<Kernel> Kernels, abi::Family Family);

} // namespace ferry
