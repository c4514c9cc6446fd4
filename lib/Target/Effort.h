// Keeps the time for a very large kernel linear in its size, by sparing it the few passes of LLVM's that are quadratic.
#pragma once

#include "llvm/IR/OptBisect.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
class PassInstrumentationCallbacks;
} // namespace llvm

namespace ferry {

/// For the optimiser.
void limitEffort(llvm::PassInstrumentationCallbacks &Callbacks);

/// For the back end, while it lives.
class EffortGate : public llvm::OptPassGate {
public:
  explicit EffortGate(const llvm::Module &M);
  EffortGate(const EffortGate &) = delete;
  EffortGate &operator=(const EffortGate &) = delete;
  ~EffortGate() override;

  [[nodiscard]] bool shouldRunPass(llvm::StringRef Pass, llvm::StringRef Unit) const override;
  [[nodiscard]] bool isEnabled() const override { return true; }

private:
  const llvm::Module &M;
  llvm::OptPassGate &Previous;
};

} // namespace ferry
