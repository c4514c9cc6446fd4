#pragma once

#include "Kernel/Kernel.h"
#include "Kernel/Simplify.h"

namespace ferry {

/// Writes out the body's loops that go round at most a few times, so that what they take from constant tables and local
/// arrays can be described. Returns whether there were any; if not, the body is not cleaned up.
bool unrollShortLoops(Kernel &K, Simplifier &Simplify);

} // namespace ferry
