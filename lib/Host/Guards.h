// Emits the calls of ferry/abi/lazy.hpp.
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// For one function. Its methods may split blocks.
class Guards {
public:
  /// `NextWindow` runs on through the module, so that the checks of one loop seldom share a window.
  Guards(llvm::Function &F, unsigned &NextWindow) : F(F), NextWindow(NextWindow) {}

  /// `Begin` is an integer. The runtime hears of the range only if it lies outside this check's window.
  void touch(llvm::Value *Begin, llvm::Value *Size, abi::Touch How, llvm::Instruction &Before);
  void sync(llvm::Instruction &Before);
  /// All of an effect but its touches, its sync and its callee.
  void prepare(const Effect &Needs, llvm::CallBase &Call);
  /// No exception may be in flight while arrays are on a device: the frames that it leaves would go untold.
  void syncOnUnwind(llvm::CallBase &Call);

private:
  llvm::CallInst *call(llvm::StringRef Name, llvm::ArrayRef<llvm::Value *> Arguments, llvm::Instruction &Before,
                       llvm::Type *Result = nullptr);

  llvm::Function &F;
  unsigned &NextWindow;
  llvm::Value *Windows = nullptr;
  llvm::BasicBlock *Cleanup = nullptr;
  llvm::SmallPtrSet<llvm::BasicBlock *, 4> SyncingPads;
};

} // namespace ferry
