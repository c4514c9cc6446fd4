// Supplies <cmath> on GPUs from an installed bitcode library. The CPU device uses the host's libm, and
// OpenCL's drivers have their own functions.
#pragma once

#include "Kernel/MathFunctions.h"
#include "Target/Target.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
}

namespace ferry {

/// Calls some library's version of a function, for single `float`s or `double`s.
using MathCaller =
    llvm::function_ref<llvm::Value *(llvm::IRBuilderBase &, MathFunction, llvm::ArrayRef<llvm::Value *>)>;

/// Replaces each use of <cmath> that a GPU's back end cannot compute by itself.
void replaceMathFunctions(llvm::Function &F, MathCaller Call);

/// Replaces the module's uses of <cmath> by calls of a library, and links in the functions that they need. The library
/// is the first of `Chosen` (paths to libdevice, OCML or libclc) that was built for the target. Failing that, it is the
/// first of the target's usual ones that is installed.
llvm::Error linkMathLibrary(llvm::Module &M, const Architecture &Arch, llvm::ArrayRef<std::string> Chosen);

} // namespace ferry
