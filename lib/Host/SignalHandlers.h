// Tells the runtime of a file's signal handlers, so that it brings lazy launches' results back before each runs.
//
// A file that installs handlers does so through the runtime. In one that does not, each function that other code could
// have installed calls the runtime first. The file may have no launch, and its program no libferry, so the calls are
// weak.
#pragma once

#include "llvm/IR/PassManager.h"

namespace ferry {

/// Leaves a file as it is if it has no handler that could look at an array.
struct SignalHandlersPass : llvm::PassInfoMixin<SignalHandlersPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses);
  static bool isRequired() { return true; }
};

bool couldBeHandler(const llvm::Function *F);

/// Removes the call to the runtime from the start of a function's lazy copy, which is never a handler.
void dropHandlerEntry(llvm::Function &F);

} // namespace ferry
