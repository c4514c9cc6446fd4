// Has a file's signal handlers installed through the runtime, which brings lazy launches' results back before each
// runs.
//
// The file may have no launch, and its program no libferry, so the runtime's functions are weak.
#pragma once

#include "llvm/IR/PassManager.h"

namespace ferry {

/// Leaves a file as it is if it installs no handler, or none that could look at an array.
struct SignalHandlersPass : llvm::PassInfoMixin<SignalHandlersPass> {
  static llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses);
  static bool isRequired() { return true; }
};

} // namespace ferry
