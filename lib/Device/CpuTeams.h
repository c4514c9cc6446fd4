// Teams on the CPU device. Each member is a coroutine that suspends at a barrier, and one thread resumes them in turn.
#pragma once

#include "Device/Instance.h"

namespace ferry {

/// Turns the body, which returns a pointer for this purpose, into a coroutine that suspends at each barrier marker.
void makeCoroutine(const Instance &In);

/// Replaces the call of the body by a run of the whole team whose first member has the indices `First`.
void runTeam(const Instance &In, llvm::CallInst &Call, llvm::ArrayRef<llvm::Value *> First);

} // namespace ferry
