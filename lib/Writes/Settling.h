// Recognises an update of a `bool`, however it is spelled: `any |= test(i)`, `ok = ok && test(i)`.
//
// One value settles such a variable: once it has that value it keeps it, and nothing else depends on it. The new value
// is then the old one combined with whatever the code makes of the opposite.
#pragma once

#include "Kernel/ControlFlow.h"

#include "llvm/IR/Instructions.h"

namespace ferry {

/// Follows a load of a `bool` as if it gave `Settled`. Returns the stores that depend on it, or none unless each of
/// them then stores that value, and nothing else depends on the load. The caller must check where they store.
llvm::SmallVector<llvm::StoreInst *> storesIfSettledBy(llvm::LoadInst &Old, bool Settled, const ControlFlow &Flow);

} // namespace ferry
