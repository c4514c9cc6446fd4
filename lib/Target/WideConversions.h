// Lets kernels convert between floating point and `__int128` or a wide `_BitInt`.
#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// Replaces conversions between floating point and integers of more than 64 bits by plain arithmetic. For those a back
/// end would call a library that GPUs lack.
void expandWideConversions(llvm::Function &F);

} // namespace ferry
