// Makes atomic additions of floats on NVIDIA's GPUs as exact as plain ones.
#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// NVIDIA's atomic addition of floats takes subnormal operands and results for zero. This sends the few amounts for
/// which that can matter through a compare-and-swap loop. It follows the optimiser, which then sees no extra branch.
void keepSubnormalsInAtomics(llvm::Function &F);

} // namespace ferry
