#pragma once

#include "Kernel/ControlFlow.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// Gives each request for shared memory a variable of its own, and reports a kernel that asks for too much.
void allocateSharedMemory(Kernel &K);

/// Reports a barrier that some members of a team may reach and others not.
void checkCollectives(Kernel &K, const ControlFlow &Flow);

} // namespace ferry
