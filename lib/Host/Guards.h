// Emits guards, and the other calls of ferry/abi/lazy.hpp. The guard for a load of 8 bytes from `p` is:
//
//   if (p < windows[k].begin || p + 8 > windows[k].end)
//     ferry_v1_touch(p, p + 8, Touch::read, k);
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// No array is this long. A size that is clamped to it cannot wrap round the addresses, as `SIZE_MAX` would.
inline constexpr uint64_t LongestRange = uint64_t{1} << 56;

/// Inserts a call of the runtime's function `ferry_v1_Name`.
llvm::CallInst *callRuntime(llvm::StringRef Name, llvm::ArrayRef<llvm::Value *> Arguments, llvm::Instruction &Before,
                            llvm::Type *Result = nullptr);
/// Inserts `if (unlikely(Condition)) {}`, and returns the end of its body.
llvm::Instruction &rarely(llvm::Value *Condition, llvm::Instruction &Before);

/// Deals out a module's windows, so that guards which run in turn seldom share one and yet lie in different gaps. Those
/// of local variables are many, and mostly lie in one gap, so they keep to a few windows of their own.
class WindowDealer {
public:
  unsigned windowFor(const llvm::Value &Pointer);

private:
  llvm::DenseMap<const llvm::Value *, unsigned> OfLocals;
  unsigned Others = 0;
};

/// Emits into one function. Its methods may split blocks.
class Guards {
public:
  Guards(llvm::Function &F, WindowDealer &Dealer) : F(F), Dealer(Dealer), SharesGuard(F.size() > MostBlocks) {}

  /// Emits a guard. `Begin` is the address as an integer, and lies in the object that `Base` leads to.
  void touch(const llvm::Value &Base, llvm::Value *Begin, llvm::Value *Size, abi::Touch How, llvm::Instruction &Before);
  static void sync(llvm::Instruction &Before);
  /// Tells the runtime of what the effect touches, where only the runtime can find the size.
  void touchUnsized(const Effect &Needs, llvm::Instruction &I);
  /// Tells the runtime of the effect's risk, its reading of a clock and what it observes. Those matter only after a
  /// lazy launch.
  void prepare(const Effect &Needs, llvm::Instruction &I);
  /// Has a call go to its callee's lazy copy, if it turns out to have one.
  static void lookUp(llvm::Use &Callee, llvm::CallBase &Call);
  /// Syncs if the call throws. Otherwise the runtime would not hear of the local arrays in the frames that the
  /// exception leaves. This may replace the call, so it must come after all else that refers to the call.
  void syncOnUnwind(llvm::CallBase &Call);

private:
  void prepareForRisk(Hazard Risk, llvm::Value *Output, llvm::Instruction &I);
  void surroundMpi(llvm::CallBase &Call);

  llvm::Function &F;
  WindowDealer &Dealer;
  /// The back end takes quadratic time in the number of blocks, and each guard adds two. So a function with more than
  /// this many calls one shared guard instead.
  static constexpr size_t MostBlocks = 1000;
  bool SharesGuard;
  llvm::Value *Windows = nullptr;
  llvm::BasicBlock *Cleanup = nullptr;
  llvm::SmallPtrSet<llvm::BasicBlock *, 4> SyncingPads;
};

} // namespace ferry
