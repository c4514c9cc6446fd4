// Has a group of threads share the rounds of an index's loops (see Group.h).
//
//     s = 0;                                    s = 0;
//     for (c = 0; c < n; ++c) s += x[c];   =>   for (c = lane; c < n; c += lanes) s += x[c];
//     y[i] = s;                                 s = the sum over the group;   if (lane == 0) y[i] = s;
//
// All lanes repeat the code between the loops, but only the first makes its stores and runs the tail. If several blocks
// share an index, the kernel is launched in phases (see `abi::Setting`). Each phase goes through the code again, and
// takes the results of the earlier loops from memory.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Adds the form "spread". Before it come "collapsed" if there are nests (see Collapse.h), and "kept" if short rows can
/// stay in registers.
void addSpread(Draft &D);

} // namespace ferry
