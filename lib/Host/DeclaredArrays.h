// Tells the runtime where a file's arrays begin and end, so that it can check a kernel's pointers into them.
#pragma once

#include "llvm/IR/Module.h"

namespace ferry {

/// The global arrays whose address may come to a kernel.
llvm::SmallVector<llvm::GlobalVariable *> globalArraysOf(llvm::Module &M);

/// Surrounds the life of each such local array with calls of the runtime. It is for a function that may lead to a
/// launch.
void declareLocalArrays(llvm::Function &F);

} // namespace ferry
