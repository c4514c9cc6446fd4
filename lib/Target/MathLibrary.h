// Supplies <cmath> on GPUs from an installed bitcode library. The CPU device uses the host's libm.
#pragma once

#include "Target/Target.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
}

namespace ferry {

/// Replaces the module's uses of <cmath> by calls of a library, and links in the functions that they need. The library
/// is the first of `Chosen` (paths to libdevice, OCML or libclc) that was built for the target. Failing that, it is the
/// first of the target's usual ones that is installed.
llvm::Error linkMathLibrary(llvm::Module &M, const Architecture &Arch, llvm::ArrayRef<std::string> Chosen);

} // namespace ferry
