// Makes one function's launches lazy, and guards all that follows them. In a lazy copy, and in a file that stages data,
// it guards every touch.
//
//   launch(...);           launch_lazily(...);
//   total += y[0];    =>   guard(y, 8, read); total += y[0];
//   unknown();             callee(unknown)();
#pragma once

#include "Host/Guards.h"

#include "llvm/IR/PassManager.h"

namespace ferry {

/// What the rewriting of one function needs from that of its module.
class LazyContext {
public:
  /// Whether the function, or one that it is known to call, launches.
  [[nodiscard]] virtual bool launches(const llvm::Function &F) const = 0;
  /// Returns the function's lazy copy, which may be entered and left with arrays on a device.
  virtual llvm::Function *lazyCopyOf(llvm::Function &F) = 0;
  /// Whether it does, or calls something that is known only at run time.
  [[nodiscard]] virtual bool mayLaunch(const llvm::Function &F) const = 0;
  /// Whether the function is in a file that stages data, where even an original must guard every touch.
  [[nodiscard]] virtual bool isInStagingFile(const llvm::Function &F) const = 0;
  /// Reports, for a remark, a launch whose arrays stay or the obstacle that brings them back.
  virtual void explain(const llvm::Instruction &I, std::optional<Obstacle> Why) = 0;

  bool IsLazy = true; ///< If not, launches bring their arrays back at once.
  WindowDealer Windows;

protected:
  ~LazyContext() = default;
};

/// Rewrites the function. Unless it is a lazy copy, it starts and ends with no array of a lazy launch on a device.
void makeLazy(llvm::Function &F, bool IsCopy, LazyContext &Context, llvm::FunctionAnalysisManager &Analyses);

} // namespace ferry
