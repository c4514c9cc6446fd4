// What the host passes have in common about whole functions.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstrTypes.h"

namespace ferry {

/// Adds all that the functions call by name, at any depth.
void addCallees(llvm::SetVector<const llvm::Function *> &Functions);

/// Removes the promises about memory that calls to the runtime would break.
void dropMemoryPromises(llvm::Function &F);
void dropMemoryPromises(llvm::CallBase &Call);

} // namespace ferry
