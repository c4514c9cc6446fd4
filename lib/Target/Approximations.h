// Under `fp=fast`, builds divisions, roots and elementary functions of floats from the hardware's approximations.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// Replaces what LLVM's flag `afn` allows and the target can approximate. All else loses that flag, and stays exact.
void useApproximations(llvm::Function &F, const Target &For);

} // namespace ferry
