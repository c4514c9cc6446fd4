// Turns each way in which C++ code gives up into the `Fault` marker, which the runtime reports as a `ferry::Error`.
//
//   call @__assert_fail(@text, ...)     becomes     call @ferry.fault(assertion, @text, ...)
#pragma once

#include "llvm/IR/Function.h"

namespace ferry {

/// Replaces `throw`, failed assertions, traps, `exit` and `abort` by faults, and checks integer division.
void markFaults(llvm::Function &F);

/// If `F` is an `operator[]`, has its assertions report the subscript and the size. This must happen before `F` is
/// inlined, because a comparison that always fails in the caller is folded away there.
void noteSubscripts(llvm::Function &F);

} // namespace ferry
