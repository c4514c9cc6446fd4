// In a file that stages data, any function may be called while it is staged.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

namespace ferry {

/// The functions that are to tell the runtime of every touch. It readies them for that.
llvm::SetVector<llvm::Function *> chooseGuardedFunctions(llvm::Module &M, bool IsForLTO);

} // namespace ferry
