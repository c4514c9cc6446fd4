// Recognises a kernel's checks once its faults are numbered. A check is a branch to a call of `report_fault`.
#pragma once

#include "ferry/abi/manifest.hpp"

#include "llvm/IR/Instructions.h"

namespace ferry {

/// The function of the device library that tells the runtime of a fault, and ends the thread.
llvm::Function *faultReporter(const llvm::Module &M);

bool isFaultReport(const llvm::Instruction &I);

/// The report that a block makes before it does anything else, or null.
llvm::CallInst *reportIn(llvm::BasicBlock &Block);

/// Removes the checks that `IsNeedless` picks. It gets the branch and the number of the fault.
void removeChecks(llvm::Function &F, llvm::function_ref<bool(const llvm::BranchInst &, uint64_t)> IsNeedless);

/// The kinds of fault whose checks `bounds=off` removes.
inline bool isBoundsFault(abi::FaultKind Kind) {
  return Kind == abi::FaultKind::subscript || Kind == abi::FaultKind::address || Kind == abi::FaultKind::pointer;
}

} // namespace ferry
