// Helps a GPU's target to bring all the threads of a warp to a barrier together.
//
// Threads that have parted come together again only where the shape of the loops says so. If one loop starts with
// another, LLVM and NVIDIA's assembler may each make a single loop of the two. A thread that leaves the inner loop
// early then runs ahead, and does the outer loop's barriers and shuffles without the others.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace ferry {

/// Starts each loop that calls the named intrinsic with what `SyncWarp` inserts. That must be an instruction which no
/// optimiser moves or deletes, so that the loop cannot be merged with one inside it.
void keepBarrierLoopsApart(llvm::Function &F, llvm::StringRef Barrier,
                           llvm::function_ref<void(llvm::IRBuilderBase &)> SyncWarp);

} // namespace ferry
