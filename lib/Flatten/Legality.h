// Refuses code that no device can run, such as a call of a function that is defined in another file.
//
// A back end or a linker would fail on it too, but could not name the line.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"

namespace ferry {

/// The kernel must be flattened.
void checkLegality(const KernelCode &Code, Findings &Found);

/// Whether an instruction of a flattened function calls one that no later stage will provide.
bool callsHostCode(const llvm::Instruction &I);

/// Whether a global is a class's virtual table, or one that serves while an object of the class is constructed.
inline bool isVirtualTable(const llvm::GlobalValue &Global) {
  return Global.getName().starts_with("_ZTV") || Global.getName().starts_with("_ZTC");
}

} // namespace ferry
