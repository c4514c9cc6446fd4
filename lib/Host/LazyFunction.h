// Makes one function's launches lazy, and guards all that follows them. In a file that stages data, it guards every
// touch.
//
//   launch(...);           launch_lazily(...);
//   total += y[0];    =>   guard(y, 8, read); total += y[0];
//   unknown();             sync(); unknown();
#pragma once

#include "Host/Effects.h"

#include "llvm/IR/PassManager.h"

namespace ferry {

/// What the rewriting of one function needs from that of its module.
class LazyContext {
public:
  /// Whether the function, or one that it is known to call, launches.
  [[nodiscard]] virtual bool launches(const llvm::Function &F) const = 0;
  /// Returns the function's lazy copy, which may be entered and left with arrays on a device. Returns null if it would
  /// be too large.
  virtual llvm::Function *lazyCopyOf(llvm::Function &F) = 0;
  /// Whether the function must guard every touch, and not only those after its launches.
  [[nodiscard]] virtual bool guardsAll(const llvm::Function &F) const = 0;
  /// Reports, for a remark, a launch whose arrays stay or the obstacle that brings them back.
  virtual void explain(const llvm::Instruction &I, std::optional<Obstacle> Why) = 0;

  unsigned NextWindow = 0;

protected:
  ~LazyContext() = default;
};

/// Rewrites the function. Unless it is a lazy copy, it starts and ends with no array of a lazy launch on a device.
void makeLazy(llvm::Function &F, bool IsCopy, LazyContext &Context, llvm::FunctionAnalysisManager &Analyses);

} // namespace ferry
