// Fits a kernel's local variables, and its recursion, into a thread's stack.
#pragma once

#include "Kernel/Arguments.h"
#include "Kernel/Code.h"
#include "Kernel/Finding.h"

namespace ferry {

/// The bytes of local variables that each device gives a thread.
inline constexpr uint64_t MaxLocalBytes = 120 << 10;

/// Moves each variable of fixed size to the top of the function. Inlining leaves it where the callee had it, but a
/// check may need its address anywhere.
void gatherLocals(llvm::Function &F);

/// Reports local variables that are alive together and exceed `MaxLocalBytes`. Call it once needless copies are gone.
void checkLocalSize(const KernelCode &Code, Findings &Found);

/// If the variables would not fit side by side, has those that are never alive together share memory. A back end may do
/// so too, but does not promise it. Call it once each access has its check.
void overlayLocals(const KernelCode &Code);

/// Makes recursion that would overflow the stack a fault. The limit becomes one more of the launch values.
void checkStackDepth(const KernelCode &Code, KernelArguments &Arguments);

} // namespace ferry
