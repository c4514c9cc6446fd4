// Lets the SPIR-V back end compile more than one module in a process.
//
// That of LLVM 22 keeps the labels of basic blocks in a static table, by the function's address and the block's number,
// and never empties it. A function that comes to lie where an earlier one did gets that one's labels.
#pragma once

#include "llvm/Pass.h"

namespace ferry::spirv {

/// Returns a pass that gives blocks numbers which that table does not have yet. It must run just before the printer.
llvm::Pass *createFreshLabelsPass();

} // namespace ferry::spirv
