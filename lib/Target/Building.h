// The pieces of IR that more than one target builds.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// Calls the intrinsic "llvm.NAME". Naming intrinsics spares the targets' files LLVM's very large lists of them.
llvm::Value *callIntrinsic(llvm::IRBuilderBase &Builder, const llvm::Twine &Name,
                           llvm::ArrayRef<llvm::Value *> Arguments = {});

/// The same for one that takes and returns a number, and may be overloaded on its type.
llvm::Value *callFloatIntrinsic(llvm::IRBuilderBase &Builder, const llvm::Twine &Name, llvm::Value *Argument);

/// Whether the instruction calls "llvm.NAME", which must not be overloaded.
bool isCallOf(const llvm::Instruction &I, llvm::StringRef Name);

/// Creates `void Symbol(ptr...)` with an empty basic block, and a pointer into each of the address spaces. The last
/// leads to the launch's 8-byte slots. libomptarget passes a pointer of its own before that.
llvm::Function *createEntry(llvm::Module &M, llvm::StringRef Symbol, llvm::ArrayRef<unsigned> Spaces = {0, 0});

/// Completes a GPU's entry with the call of `Run`, and returns the type of its slots. They hold the argument block
/// itself, or its address in the device's memory if it is too large to be passed.
llvm::Type *callRunFromGpuEntry(llvm::Function &Entry, llvm::Function &Run, const abi::Plan &Plan);

/// Gives an atomic operation or a fence the named scope, if it has that of the whole system. Returns whether it had.
bool narrowScope(llvm::Instruction &I, llvm::StringRef Scope);

} // namespace ferry
