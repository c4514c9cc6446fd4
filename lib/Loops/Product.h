// Runs a loop that only sums products of two shared operands on a GPU's matrix units.
//
// A block takes a tile of indices. It copies panels of both operands into a ring of stages in shared memory, some steps
// before it multiplies them. Then it passes the sums through that memory, so that neighbouring threads end neighbouring
// indices. So whatever the kernel does before and after its loop is compiled once, and may be anything.
#pragma once

#include "Loops/Operands.h"

namespace ferry {

/// Adds the form with the tile of that number, if the loop is such a one. Returns whether another tile follows.
bool addProduct(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands, size_t Number);

} // namespace ferry
