// Makes the tests of a pointer's offset against its array cheaper, once the optimiser is done with them.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/IR/Function.h"

namespace ferry {

/// Whether `Condition` tests a range that two of `Others` cover between them, so that it fails only if one of those
/// does. That is so for the members of a struct but the first and the last. All conditions are true on failure.
bool isCoveredBy(llvm::Value *Condition, llvm::ArrayRef<llvm::Value *> Others);

/// Turns each `x < 0 || x > last` into one unsigned comparison. The proof needs the signed form.
void compareUnsigned(llvm::Function &F);

} // namespace ferry
