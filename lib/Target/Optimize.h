// The stage that specialises a scheduled module to one architecture, and runs LLVM's optimiser on it.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// Links the math library, and optimises at -O3 whatever the host's level is. A scheduled module suits every
/// architecture of its target, so a caller that has several passes a copy for each.
llvm::Error optimizeModule(llvm::Module &M, const Architecture &Arch, const ImageOptions &Options);

} // namespace ferry
