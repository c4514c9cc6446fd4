#pragma once

#include "Launches/Sites.h"
#include "Schedule/Fusion.h"

namespace ferry {

/// The runs of `offload` statements with nothing between them, as positions in `Sites`. The runtime holds a launch back
/// until the next of its run comes, so the arguments of that one must not call anything that could take long.
std::vector<SiteRun> findSequences(llvm::ArrayRef<Site> Sites);

} // namespace ferry
