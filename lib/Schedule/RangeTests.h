// Makes the tests of a pointer's offset against its array cheaper, once the optimiser is done with them.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/IR/IRBuilder.h"

namespace ferry {

/// Whether `Condition` tests a range that two of `Others` cover between them, so that it fails only if one of those
/// does. That is so for the members of a struct but the first and the last. All conditions are true on failure.
bool isCoveredBy(llvm::Value *Condition, llvm::ArrayRef<llvm::Value *> Others);

/// Returns the same test. If it compares 64 bits with a small constant, it does so for each half, since the back end
/// merges several such tests into a maximum, which takes four instructions for 64 bits.
llvm::Value *compareInHalves(llvm::Value *Passes, llvm::IRBuilderBase &Builder);

/// Turns each `x < 0 || x > last` into one unsigned comparison. The proof needs the signed form.
void compareUnsigned(llvm::Function &F);

} // namespace ferry
