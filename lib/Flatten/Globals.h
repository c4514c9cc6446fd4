// Has a kernel reach globals as it does its captures: through references that lie in an object of the host's.
//
//   load double, ptr @scale     becomes     %scale = load ptr, ptr (@ferry.variables() + 8 * position)
//                                           load double, ptr %scale
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"

namespace ferry {

/// Returns whether the kernel uses any. Globals that are not among `Variables` are left for `legality` to refuse.
bool captureGlobals(llvm::ArrayRef<KernelVariable> Variables, const KernelCode &Code);

} // namespace ferry
