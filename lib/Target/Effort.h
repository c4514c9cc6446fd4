// Keeps the time to compile a very large kernel linear in its size, by skipping the few LLVM passes that are quadratic.
#pragma once

#include "llvm/IR/OptBisect.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
class PassInstrumentationCallbacks;
} // namespace llvm

namespace ferry {

/// Marks a function whose loads of vectors must stay whole. LLVM would split one whose elements are all extracted.
inline constexpr llvm::StringLiteral WholeVectorsAttribute = "ferry-whole-vectors";

/// Marks a function that seldom runs, so that its loops are not worth several copies.
inline constexpr llvm::StringLiteral SeldomRunsAttribute = "ferry-seldom-runs";

/// Has the optimiser skip those passes on functions that are too large for them.
void limitEffort(llvm::PassInstrumentationCallbacks &Callbacks);

/// Has the back end skip those passes on the large functions of a module, for as long as this object lives.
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
