// Has the lanes of an NVIDIA warp that update the same element make one atomic update together.
#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// It applies to updates with `CollidingMetadata`. The hardware would make those of one element one by one.
void combineUpdatesInWarps(llvm::Function &F);

} // namespace ferry
