// Supplies <cmath> on GPUs from an installed bitcode library. The CPU device uses the host's libm.
#pragma once

#include "Target/Target.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
}

namespace ferry {

/// Takes the first of `Chosen` (paths to libdevice, OCML or libclc) that is for this vendor's GPUs.
/// Failing that, it takes the vendor's library where that is installed, and else libclc.
llvm::Error linkMathLibrary(llvm::Module &M, const Architecture &Arch, llvm::ArrayRef<std::string> Chosen);

} // namespace ferry
