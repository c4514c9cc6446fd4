// Chooses the functions to guard in a file that stages data. Any of them may run while the data is staged.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

namespace ferry {

/// Returns the functions in which every touch needs a guard. It also changes their linkage and attributes to suit.
llvm::SetVector<llvm::Function *> chooseGuardedFunctions(llvm::Module &M, bool IsForLTO);

} // namespace ferry
