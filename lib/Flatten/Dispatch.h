// Turns a virtual call, or a call through a pointer, into a choice of direct calls. The pointer to the virtual table or
// to the function is only compared, so it can keep the host's value.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"

#include "llvm/IR/InstrTypes.h"

namespace ferry {

/// Clang tells the type of each indirect call in the ways that its checks of control flow need. This moves that into
/// metadata of the call, which no pass or back end acts on.
void noteTypesOfCalls(llvm::Module &M);

bool isVirtualCall(const llvm::CallBase &Call);

class Dispatcher {
public:
  /// `CanRun` says whether a target has code for devices. The others are left out of a choice, and end in a fault.
  Dispatcher(const KernelSignature &Signature, llvm::function_ref<bool(llvm::Function &)> CanRun)
      : Signature(Signature), CanRun(CanRun) {}

  /// Returns false, and leaves the call as it is, if it has no target. Of the library's own functions, only those that
  /// `Code` mentions can be targets.
  bool expand(llvm::CallInst &Call, const KernelCode *Code) const;
  /// Decides the choices in a function whose pointers have become known. Returns whether there were any.
  bool foldChoices(llvm::Function &F) const;

private:
  struct Case;
  [[nodiscard]] std::vector<Case> overridersFor(llvm::CallInst &Call) const;
  [[nodiscard]] std::vector<Case> functionsFor(llvm::CallInst &Call, const KernelCode *Code) const;
  [[nodiscard]] llvm::Constant *knownTable(llvm::LoadInst &Load) const;

  const KernelSignature &Signature;
  llvm::function_ref<bool(llvm::Function &)> CanRun;
};

} // namespace ferry
