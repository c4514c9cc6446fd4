// Keeps the zero that `a < b ? a : b` chooses on a GPU.
#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// LLVM's back ends turn such a choice into an instruction for the minimum or maximum, which ranks -0 below 0 where the
/// comparison saw a tie. This prevents that wherever the two could differ. It must follow the optimiser.
void keepChosenZeros(llvm::Function &F);

} // namespace ferry
