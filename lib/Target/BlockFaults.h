// Helps a GPU's target to stop a whole block once one of its threads has faulted.
//
// A thread that faults exits, and barriers do not wait for it. The rest of its block would go on with values that it
// never gave them, perhaps for ever. So each target has them exit at their next barrier. It does that after the
// optimiser, so that a kernel with no fault left in it pays nothing.
#pragma once

#include "Target/Target.h"

namespace ferry {

struct BarriersAndExits {
  llvm::SmallVector<llvm::Instruction *> Barriers, Exits;
};

/// Finds the calls of the two named intrinsics in an entry and in all that it calls. Returns nothing unless there are
/// both, since only then can a thread be missing at a barrier.
std::optional<BarriersAndExits> findBarriersAndExits(llvm::Function &Entry, llvm::StringRef Barrier,
                                                     llvm::StringRef Exit);

/// Inserts `if (Condition) exit` before an instruction.
void exitIf(llvm::Value *Condition, llvm::Instruction &Before);

} // namespace ferry
