// The stage that gives a proved kernel its forms: other shapes of its code, which suit a device better than the loops
// that were written for one thread. docs/schedules.md describes them. Each launch runs the first that suits it.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"
#include "Kernel/Simplify.h"

namespace ferry {

struct ReshapeRules {
  bool UsesGrid;
  bool ReordersSums;
  abi::Assumptions OfRows = 0; ///< What the forms may assume of the kernel's levels.
};

/// Fills in `K.Forms`, and says what it has done and what has stood in its way. The kernel must be stripped.
std::vector<Remark> reshape(Kernel &K, ReshapeRules Rules, Simplifier &Simplify, const SourceFiles &Files);

} // namespace ferry
