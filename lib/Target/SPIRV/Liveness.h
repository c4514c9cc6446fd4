// Finds the values that a function needs again after it has been left in the middle.
#pragma once

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Function.h"

namespace ferry::spirv {

/// For each of some blocks, the values that are computed before it and used from there on.
using LiveValues = llvm::MapVector<llvm::BasicBlock *, llvm::SmallVector<llvm::Instruction *>>;

/// Fills in the lists, with those values that one of `Blocks` computes.
void findLiveValues(llvm::iterator_range<llvm::Function::iterator> Blocks, LiveValues &At);

} // namespace ferry::spirv
