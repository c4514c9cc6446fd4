#pragma once

#include "Target/Target.h"

#include "llvm/IR/Function.h"

namespace ferry {

/// A GPU thread that faults exits, and barriers do not wait for it. The rest of its block would go on with values that
/// it never gave them, perhaps for ever, so this has them exit at their next barrier.
/// It follows the optimiser, so that a kernel with no fault left in it pays nothing.
void stopBlocksAfterFaults(llvm::Function &Entry, abi::Family Family);

} // namespace ferry
