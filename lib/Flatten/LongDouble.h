// Deals with `long double`, which no GPU has.
#pragma once

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace ferry {

/// The device's parse has the host's `long double`, so that constants come out as they do on the host. Some library
/// functions still compute with it at run time; this has them use `double`. Returns whether there was any such code.
bool narrowLongDoubles(llvm::Function &F);

/// Replaces each `long double` in a constant table by an integer with the same bytes, for a back end that cannot emit
/// it.
void storeLongDoublesAsIntegers(llvm::Module &M);

} // namespace ferry
