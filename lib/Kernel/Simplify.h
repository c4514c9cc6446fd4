// The clean-up between the stages of the analysis. It is the same at every -O level, and it never exploits undefined
// behaviour to drop an access or a fault: the optimiser proper runs only once the checks are in.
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
  /// The optimiser proper, as far as it suits every target. Only for code whose checks are in.
  void optimize(llvm::Function &F);

private:
  struct Pipelines;
  std::unique_ptr<Pipelines> Passes;
};

} // namespace ferry
