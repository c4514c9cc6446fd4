// Lets the runtime put off the host's arithmetic on a reduction's result, which may still be on a device.
//
//   scale = 1 / sqrt(sum);   =>   if (!ferry_v1_assign({1, load, square_root, divide}, &scale, &sum))
//                                   scale = 1 / sqrt(sum);
//
// The runtime knows variables only by their addresses. So a number on its way from a load to a store gets a variable
// of its own, wherever it cannot be a part of that one expression.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/Function.h"

namespace ferry {

/// Rewrites the stores of floating-point numbers, but for those in loops that have no launch. This comes before the
/// guards. It changes the flow of control.
void offerAssignments(llvm::Function &F, llvm::function_ref<bool(llvm::Instruction &)> Launches);

/// Has the optimiser inline more of the functions that launch and take or return such a number, since a call needs
/// its value.
void encourageInlining(llvm::Module &M);

} // namespace ferry
