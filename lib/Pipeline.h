// The entry to the analysis.
#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// Takes the kernels of one device module from Clang's output to checked code over launch values and leaves.
/// A kernel with findings is left half done.
void analyzeKernels(llvm::MutableArrayRef<Kernel> Kernels);

} // namespace ferry
