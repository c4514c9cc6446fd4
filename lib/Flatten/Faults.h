// Every way in which C++ code gives up becomes one marker, which the runtime later reports as a `ferry::Error`.
#pragma once

#include "Kernel/Kernel.h"

#include "llvm/IR/Instructions.h"

namespace ferry {

/// Replaces `throw`, failed assertions, traps and `abort` by faults, and guards integer division.
void markFaults(llvm::Function &F);

/// Gives the assertions of an `operator[]` their subscript and size. Call it before the function is inlined anywhere:
/// a comparison that must fail there is folded away.
void noteSubscripts(llvm::Function &F);

/// Recognises the faults that guard a subscript, and has them report the subscript, the size and the array.
void explainSubscripts(Kernel &K);

/// Makes recursion that would overflow the stack a fault.
void guardStack(Kernel &K);

/// Lists the faults in the plan, and turns each marker into a report to the runtime.
void numberFaults(Kernel &K);

/// Once faults are numbered.
bool isFaultReport(const llvm::Instruction &I);
/// The report that a block goes straight to.
llvm::CallInst *reportIn(llvm::BasicBlock &Block);

/// Removes the branches to reports that `IsNeedless` picks. It gets the number of the fault.
void removeChecks(llvm::Function &F, llvm::function_ref<bool(const llvm::BranchInst &, uint64_t)> IsNeedless);

inline bool isBoundsFault(abi::FaultKind Kind) {
  return Kind == abi::FaultKind::subscript || Kind == abi::FaultKind::address;
}

} // namespace ferry
