#pragma once

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace ferry {

/// A device pass has the host's `long double`, so that constants come out as they do there. No GPU computes with it, so
/// this has the libraries' remaining arithmetic done in `double`. Returns whether there was any.
bool narrowLongDoubles(llvm::Function &F);

/// Puts integers with the same bytes in place of those in constant tables, which NVIDIA's back end cannot print.
void storeLongDoublesAsIntegers(llvm::Module &M);

} // namespace ferry
