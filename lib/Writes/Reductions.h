// Turns the updates of a variable into a reduction. Each thread keeps a running value, and the block that finishes
// last combines those with the variable, in an order that depends only on the grid.
#pragma once

#include "Flatten/Flatten.h"
#include "Writes/Updates.h"

namespace ferry {

/// The updates of one uniform address, which all have the same operation and the same companions.
using Reduction = llvm::SmallVector<const Update *, 2>;

/// Replaces the updates' loads and stores. It leaves `Shared` markers in the thread's function.
void buildReductions(Kernel &K, llvm::ArrayRef<Reduction> Reductions, Flattener &Flatten);

} // namespace ferry
