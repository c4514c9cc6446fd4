// Runs LLVM's passes to clean up after a stage.
//
// The clean-up is the same at every -O level, so verdicts are too. It never exploits undefined behaviour to drop an
// access or a fault. The full optimiser does, and therefore runs only once the checks are in.
#pragma once

#include <memory>

namespace llvm {
class Function;
}

namespace ferry {

class Simplifier {
public:
  Simplifier();
  Simplifier(const Simplifier &) = delete;
  Simplifier &operator=(const Simplifier &) = delete;
  ~Simplifier();

  /// Turns variables into values, and folds constants and branches.
  void quickly(llvm::Function &F);
  /// Also finds repeated loads, and gives each access as few targets as it can.
  void thoroughly(llvm::Function &F);
  /// Writes out short loops, has the others test at their ends, and moves out of them what it can. The arithmetic stays
  /// as it was written. The code must already have its checks.
  void tidyLoops(llvm::Function &F);
  /// Runs the optimiser's passes that suit every target. The code must already have its checks.
  void optimize(llvm::Function &F);

private:
  struct Pipelines;
  std::unique_ptr<Pipelines> Passes;
};

} // namespace ferry
