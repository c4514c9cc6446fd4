// Passes on to LLVM's optimiser what a variant gains by assuming that no written array has a second name.
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Marks the body's accesses to say that no array overlaps a written one, and that the arrays that are only read never
/// change. The body's markers must not be lowered yet.
void separateArrays(const Instance &In);

} // namespace ferry
