// The functions of the C library whose reach follows from their arguments.
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// Returns nothing if the function is not one of those, or is not called as it should be.
std::optional<Effect> effectOfCFunction(llvm::CallBase &Call, llvm::StringRef Name);

/// For some other functions, what they are sure to touch. They may touch more.
Effect someEffectOf(llvm::CallBase &Call, const llvm::Function &Callee);

} // namespace ferry
