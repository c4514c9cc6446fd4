#pragma once

namespace llvm {
class Function;
}

namespace ferry {

class Simplifier;

/// Brings a function as Clang emits it into the form that the analysis expects: no exceptions, faults marked, every
/// copy explicit, and none of the promises by which the optimiser could later undo a check.
void prepareFunction(llvm::Function &F, Simplifier &Simplify);

} // namespace ferry
