// Turns the ways in which a kernel gets memory at run time into `Allocate` and `Free` markers.
#pragma once

#include "llvm/IR/Instructions.h"

namespace ferry {

/// Replaces a call of `new`, `malloc` or their kin, or one that counts a `shared_ptr`. Returns whether it was one.
bool markAllocation(llvm::CallInst &Call);

/// Replaces the variable-length arrays of a flattened function. Returns whether it had any.
bool markVariableArrays(llvm::Function &F);

} // namespace ferry
