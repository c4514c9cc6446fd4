// Emits the calls of ferry/abi/lazy.hpp.
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// No array is this long. A size that is held to it cannot wrap round the addresses, as `SIZE_MAX` would.
inline constexpr uint64_t LongestRange = uint64_t{1} << 56;

/// For one function. Its methods may split blocks.
class Guards {
public:
  /// `NextWindow` runs on through the module, so that the checks of one loop seldom share a window.
  Guards(llvm::Function &F, unsigned &NextWindow) : F(F), NextWindow(NextWindow) {}

  /// `Begin` is an integer. The runtime hears of the range only if it lies outside this check's window.
  void touch(llvm::Value *Begin, llvm::Value *Size, abi::Touch How, llvm::Instruction &Before);
  void sync(llvm::Instruction &Before);
  /// For the effect's strings and its freed block, whose sizes only the runtime can find.
  void touchUnsized(const Effect &Needs, llvm::Instruction &I);
  /// For its risk, its clock and what it observes, which matter only after a lazy launch.
  void prepare(const Effect &Needs, llvm::Instruction &I);
  /// No exception may be in flight while arrays are on a device: the frames that it leaves would go untold.
  /// It may replace the call, so it comes after all that uses the call's value.
  void syncOnUnwind(llvm::CallBase &Call);

private:
  void prepareForRisk(const Effect &Needs, llvm::CallBase &Call);
  llvm::CallInst *call(llvm::StringRef Name, llvm::ArrayRef<llvm::Value *> Arguments, llvm::Instruction &Before,
                       llvm::Type *Result = nullptr);

  llvm::Function &F;
  unsigned &NextWindow;
  llvm::Value *Windows = nullptr;
  llvm::BasicBlock *Cleanup = nullptr;
  llvm::SmallPtrSet<llvm::BasicBlock *, 4> SyncingPads;
};

} // namespace ferry
