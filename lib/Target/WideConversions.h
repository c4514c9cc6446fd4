#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// Spells out conversions between floating point and integers of more than 64 bits, for which a back end would call a
/// library that GPUs lack.
void expandWideConversions(llvm::Function &F);

} // namespace ferry
