// Brings a function as Clang emits it into the form that the stages expect, before it is inlined anywhere.
#pragma once

namespace llvm {
class CallInst;
class Function;
class Module;
} // namespace llvm

namespace ferry {

class Simplifier;

/// Removes exceptions, marks faults and makes every copy explicit. It also drops the attributes and flags that promise
/// the absence of undefined behaviour, because the optimiser would use them to remove checks.
void prepareFunction(llvm::Function &F, Simplifier &Simplify);

/// Removes what `prepareFunction` added only for the sake of the checks, from every function of the module.
void undoPreparation(llvm::Module &M);

/// Sends a call of a C function to the device library, if that has one of the same name. Returns whether it has.
bool useDeviceLibrary(llvm::CallInst &Call);

} // namespace ferry
