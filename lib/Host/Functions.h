// Helpers on whole functions, which the host passes share.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstrTypes.h"

namespace ferry {

/// Adds all that the functions call by name, at any depth.
void addCallees(llvm::SetVector<const llvm::Function *> &Functions);

/// Removes the attributes, such as `memory` and `noalias`, that calls to the runtime would make untrue.
void dropMemoryPromises(llvm::Function &F);
void dropMemoryPromises(llvm::CallBase &Call);

} // namespace ferry
