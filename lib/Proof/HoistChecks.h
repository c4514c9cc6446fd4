// Picks the checks that the prover can settle before a launch, so that a variant of the kernel can leave them out.
//
// The runtime uses that variant only if it proves, with the launch's own values, that each of those checks passes.
#pragma once

#include "Proof/Summarize.h"

namespace ferry {

/// Returns the summary with `hoisted` set in those checks, and gives their branches `HoistedMetadata`.
/// Without `ChecksBounds`, no variant has checks of bounds, and so none of them counts as hoisted.
abi::Summary hoistChecks(const Kernel &K, const SummarySources &Sources, bool ChecksBounds);

} // namespace ferry
