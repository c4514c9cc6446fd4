// Runs the points-to analysis, together with the rewrites that let it see further.
#pragma once

#include "Kernel/Simplify.h"
#include "Memory/PointsTo.h"

namespace ferry {

/// Returns what each pointer may point to in the code as it is left.
std::unique_ptr<PointsTo> tracePointers(const KernelSignature &Signature, const KernelCode &Code, Simplifier &Simplify);

} // namespace ferry
