// Fits a kernel's local variables into a thread's stack.
#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// The bytes of local variables that each device gives a thread.
inline constexpr uint64_t MaxLocalBytes = 120 << 10;

/// Reports local variables that outgrow that while they are alive together. Call it once needless copies are gone.
void checkLocalSize(Kernel &K);

/// Where they would not fit side by side, has those that are never alive together share memory. A back end may do so
/// too, but does not promise it. Call it once each access has its check.
void overlayLocals(Kernel &K);

} // namespace ferry
