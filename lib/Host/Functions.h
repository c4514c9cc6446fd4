// Helpers on whole functions and modules, which the host passes share.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstrTypes.h"

namespace ferry {

/// Adds all that the functions call by name, at any depth.
void addCallees(llvm::SetVector<const llvm::Function *> &Functions);

/// Returns the functions that must never call the runtime. The loader runs `ifunc` resolvers before the runtime is
/// linked, and the runtime itself calls the allocator.
llvm::SetVector<const llvm::Function *> functionsBelowTheRuntime(const llvm::Module &M);

llvm::Constant *cxxPersonality(llvm::Module &M);

/// Defines data for the runtime to read. Sanitizers leave it alone, since red zones between images would break their
/// section for LLVM's tools.
llvm::GlobalVariable *defineTable(llvm::Module &M, llvm::Constant *Contents, const llvm::Twine &Name,
                                  bool IsConstant = true);

/// Removes the attributes, such as `memory` and `noalias`, that calls to the runtime would make untrue.
void dropMemoryPromises(llvm::Function &F);
void dropMemoryPromises(llvm::CallBase &Call);

} // namespace ferry
