// Refuses a barrier that some members of a team may reach and others not. On a GPU that would hang.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"

namespace ferry {

/// Call it for a kernel that takes a team.
void checkCollectives(const KernelCode &Code, llvm::ArrayRef<uint32_t> Team, Findings &Found);

} // namespace ferry
