// Inlines all that a kernel calls, so that the analysis sees each access next to the code that computes its address.
#pragma once

#include "Kernel/Kernel.h"
#include "Kernel/Simplify.h"

#include "llvm/ADT/DenseMap.h"

namespace ferry {

/// One for each module: callees are flattened bottom up, once, for all the kernels that share them.
class Flattener {
public:
  explicit Flattener(Simplifier &Simplify) : Simplify(Simplify) {}

  /// Leaves calls only to declarations, to trusted functions and to the kernel's `Helpers`.
  void flatten(Kernel &K);

  /// Also for the calls that a later stage adds. Returns whether there were any.
  bool inlineCalls(llvm::Function &F);

  static constexpr unsigned MaxInstructions = 400'000;
  static constexpr unsigned MaxDepth = 1'000;

private:
  enum class State : uint8_t { InProgress, Recursive, Inlinable, Outlined };

  State visit(llvm::Function &F);

  Simplifier &Simplify;
  llvm::DenseMap<llvm::Function *, State> States;
  unsigned Depth = 0;
  llvm::WeakVH Overflow; ///< The call that would have passed a limit.
  std::string OverflowedLimit;
};

} // namespace ferry
