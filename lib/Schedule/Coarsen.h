// Gives a thread several indices, and runs them in lockstep: each instruction for all of them before the next.
//
//     a = x[i];                  a0 = x[i0];         a1 = x[i1];
//     b = w[0];          =>      b = w[0];
//     y[i] = a * b;              y[i0] = a0 * b;     y[i1] = a1 * b;
//
// Their loads are then in flight together, and what does not depend on the slowest index is loaded only once.
//
// The race proof has shown that indices do not touch each other's memory, so any interleaving is legal. An index that
// is given twice does no harm either, since both copies load the same values before either stores.
#pragma once

#include "Kernel/Simplify.h"

namespace ferry {

struct Lockstep {
  /// Takes a per-index function's parameters and then more, of which the first `Indices - 1` are further values for the
  /// slowest index. It is null if coarsening would not pay.
  llvm::Function *Code = nullptr;
  unsigned Indices = 1;
};

/// Makes a coarsened copy of a per-index function (see Instance.h), which stays as it is. `IsBold` allows more
/// indices, and so more time to compile.
Lockstep coarsen(llvm::Function &PerIndex, bool IsBold, Simplifier &Simplify);

} // namespace ferry
