#pragma once

#include "Schedule/Coarsen.h"
#include "Schedule/Instance.h"

namespace ferry {

/// Wraps `Call` in `for (i = First; i < Limit; i += Step)`, and returns `i`.
llvm::Value *repeat(llvm::Instruction &Call, llvm::Value *First, llvm::Value *Limit, llvm::Value *Step);

/// Surrounds the thread's call of the body with the loops, or the test, that give it its share of the indices.
void mapOntoGrid(const Instance &In);

/// Returns `void run(ptr block, ptr task)`, which calls a step for each index of a thread or a task. A GPU's grid must
/// have a thread for every `Several.Indices` indices of the slowest dimension, and for every index of the others.
llvm::Function *spread(llvm::Function &Step, Lockstep Several, ArgumentBlock &Arguments, abi::Family Family);

} // namespace ferry
