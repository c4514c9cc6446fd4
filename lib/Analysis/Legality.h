#pragma once

#include "Analysis/Kernel.h"

namespace ferry {

/// The bytes of local variables that each device gives a thread.
inline constexpr uint64_t MaxLocalBytes = 120 << 10;

/// Reports the code in a flattened kernel that no device can run, so that no back end or linker has to.
void checkLegality(Kernel &K);

/// Reports local variables that outgrow a thread's stack. Call it once needless copies are gone.
void checkLocalSize(Kernel &K);

} // namespace ferry
