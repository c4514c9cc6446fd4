#pragma once

#include "Device/Instance.h"

namespace ferry {

/// Wraps `Call` in `for (i = First; i < Limit; i += Step)`, and returns `i`.
llvm::Value *repeat(llvm::Instruction &Call, llvm::Value *First, llvm::Value *Limit, llvm::Value *Step);

/// Surrounds the thread's call of the body with the loops, or the test, that give it its share of the indices.
void mapOntoGrid(const Instance &In);

} // namespace ferry
