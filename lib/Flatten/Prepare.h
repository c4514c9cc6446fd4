#pragma once

namespace llvm {
class CallInst;
class Function;
} // namespace llvm

namespace ferry {

class Simplifier;

/// Brings a function as Clang emits it into the form that the analysis expects: no exceptions, faults marked, every
/// copy explicit, and none of the promises by which the optimiser could later undo a check.
void prepareFunction(llvm::Function &F, Simplifier &Simplify);

/// Sends a call of a C function to the device library, if that has one of the same name. Returns whether it has.
bool useDeviceLibrary(llvm::CallInst &Call);

} // namespace ferry
