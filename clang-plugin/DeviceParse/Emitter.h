// Has Clang's code generator emit the IR of kernels from an AST, and records what only that AST knows of them.
#pragma once

#include "DeviceParse/DevicePass.h"

namespace ferry {

/// Whether the headers' code for devices is the one that Clang emits, rather than their code for the host.
void setInKernel(clang::ASTContext &Context, bool IsOn);

/// Whether the function is one of a target's intrinsics, or reads variable arguments, which each passes in its own way.
bool isTiedToTarget(const llvm::Function &F);

/// The values in a module that its kernels lead to. The others are the host's, and do not matter.
using UsedValues = llvm::ArrayRef<const llvm::Value *>;

class Emitter {
public:
  /// The generator must be initialised, and is spent afterwards.
  Emitter(clang::Sema &Semantics, clang::CodeGenerator &Generator, const UserCode &User, DeviceUnit &Unit);

  struct Hooks {
    /// Runs before Clang emits any function.
    llvm::function_ref<void(llvm::ArrayRef<const clang::FunctionDecl *> Library, const Uses &Kernels)> Prepare;
    /// If this returns false, the unit is left without a module.
    llvm::function_ref<bool(UsedValues, const Uses &Kernels)> Accept;
  };

  /// Gives the unit a module with those launches and the device library, unless there is an error.
  /// `Called` has the keys of the indirect calls that the code of other files makes.
  void emitLaunches(llvm::ArrayRef<HostKernel> Wanted, const std::set<std::string> &Called, const Hooks &Steps);

  /// Adds to the unit's module what it lacks and this file of `source=` defines.
  void emitMissing(const std::string &Source);

private:
  bool generate();
  void finish(UsedValues Used);
  llvm::Function *emitted(const clang::FunctionDecl *Declared);

  clang::ASTContext &Context;
  clang::CodeGenerator &Generator;
  const UserCode &User;
  DeviceUnit &Unit;
  LayoutBuilder Layouts;
};

} // namespace ferry
