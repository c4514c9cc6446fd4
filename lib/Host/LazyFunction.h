// Makes one function's launches lazy, and tells the runtime of all that follows them. In a file that stages data, it
// tells of every touch.
#pragma once

#include "Host/Effects.h"

#include "llvm/IR/PassManager.h"

namespace ferry {

/// What the rewriting of one function needs from that of its module.
class LazyContext {
public:
  /// Whether the function, or one that it is known to call, launches.
  [[nodiscard]] virtual bool launches(const llvm::Function &F) const = 0;
  /// The copy that may be entered and left with arrays on a device. Null if it would be too large.
  virtual llvm::Function *lazyCopyOf(llvm::Function &F) = 0;
  /// Whether the function must tell of every touch, and not only of those after its launches.
  [[nodiscard]] virtual bool guardsAll(const llvm::Function &F) const = 0;
  /// A launch whose arrays stay, or else an obstacle that brings them back.
  virtual void explain(const llvm::Instruction &I, std::optional<Obstacle> Why) = 0;

  unsigned NextWindow = 0;

protected:
  ~LazyContext() = default;
};

/// A function that is not a copy starts and ends with nothing on a device.
void makeLazy(llvm::Function &F, bool IsCopy, LazyContext &Context, llvm::FunctionAnalysisManager &Analyses);

} // namespace ferry
