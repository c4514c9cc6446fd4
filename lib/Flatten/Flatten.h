// Inlines all that a kernel calls, so that later stages see each access next to the code that computes its address.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"
#include "Kernel/Signature.h"
#include "Kernel/Simplify.h"

#include "llvm/IR/ValueHandle.h"

#include "llvm/ADT/DenseMap.h"

namespace ferry {

/// One flattener serves a whole module, so that a function which several kernels call is flattened only once.
class Flattener {
public:
  explicit Flattener(Simplifier &Simplify) : Simplify(Simplify) {}

  /// Returns the code with its helpers. The only calls left are to those, to declarations and to trusted functions.
  KernelCode flatten(const KernelSignature &Of, KernelCode Code, Findings &Found);

  /// Returns a copy of flattened code, which counts as flattened too.
  KernelCode clone(const KernelCode &Code);

  /// Inlines the calls in one function, such as those that a later stage adds. Returns whether there were any.
  bool inlineCalls(llvm::Function &F) { return inlineCalls(F, /*TakesTall=*/true); }

  static constexpr unsigned MaxInstructions = 400'000;
  static constexpr unsigned MaxDepth = 1'000;

private:
  enum class State : uint8_t { InProgress, Recursive, Inlinable, Outlined };

  [[nodiscard]] bool isTall(llvm::Function *F) const;
  bool inlineCalls(llvm::Function &F, bool TakesTall);
  State visit(llvm::Function &F);
  bool canRun(llvm::Function &F);
  bool expandCalls(llvm::Function &F, const KernelCode *Code);

  Simplifier &Simplify;
  const KernelSignature *Signature = nullptr; ///< All kernels of a module have the same classes and callees.
  llvm::DenseMap<llvm::Function *, State> States;
  llvm::DenseMap<const llvm::Function *, unsigned> Heights;
  unsigned Depth = 0;
  llvm::WeakVH Overflow; ///< The call that would have passed a limit.
  std::string OverflowedLimit;
};

} // namespace ferry
