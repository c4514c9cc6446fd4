// Covers touches with as few guards as it can, and takes those out of the loops that have no launch.
//
//   for (i = 0; i < n; ++i)        guard(x, 8 * (n + 1), read);
//     s += x[i] * x[i + 1];   =>   for (i = 0; i < n; ++i)
//                                    s += x[i] * x[i + 1];
#pragma once

#include "Host/Guards.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace ferry {

class Ranges {
public:
  /// `IsQuiet` says that nothing in a loop puts more arrays on a device. If `IsExact`, a guard covers only what will
  /// really be touched, give or take the gaps of a short stride: staged data must not come back for an access that
  /// never happens.
  Ranges(llvm::ScalarEvolution &Evolution, const llvm::LoopInfo &Loops, const llvm::DominatorTree &Dominators,
         std::function<bool(const llvm::Loop &)> IsQuiet, bool IsExact);

  /// Whether the touch's guard would leave its innermost loop.
  [[nodiscard]] bool canLeaveLoop(const UsedRange &T, llvm::Instruction &I) const {
    return overLoops(T, I).has_value();
  }

  /// Add touches in the order of their blocks. Those that stay where they are may share a guard until `separate` is
  /// called.
  void add(UsedRange T, llvm::Instruction &I);
  void separate() { Open.clear(); }

  /// Emits all the guards. That changes the flow of control, so the analyses are out of date afterwards.
  void emit(Guards &Out);

private:
  /// All the bytes that a touch covers in some loops, and the instruction before which those can be computed.
  struct LoopRange {
    const llvm::SCEV *Begin, *Size;
    llvm::Instruction *Before;
  };

  /// One guard to be emitted. It covers the bytes from `Base + First` to `Base + Size + Last`. If it has left a loop,
  /// `emit` computes `Base` and `Size` from `Loop`.
  struct Guard {
    llvm::Instruction *Before;
    abi::Touch How;
    llvm::Value *Base = nullptr, *Size = nullptr;
    LoopRange Loop{};
    int64_t First = 0, Last = 0;
  };

  [[nodiscard]] std::optional<LoopRange> overLoops(const UsedRange &T, llvm::Instruction &I) const;
  [[nodiscard]] bool runsInEveryRound(const llvm::BasicBlock &Block, const llvm::Loop &L) const;
  [[nodiscard]] std::optional<LoopRange> outOf(const llvm::Loop &L, LoopRange Inner) const;
  void addLoopRange(const LoopRange &Range, abi::Touch How);

  llvm::ScalarEvolution &Evolution;
  const llvm::LoopInfo &Loops;
  const llvm::DominatorTree &Dominators;
  std::function<bool(const llvm::Loop &)> IsQuiet;
  bool IsExact;
  llvm::SCEVExpander Expander;
  std::vector<Guard> Planned;
  llvm::DenseMap<std::pair<llvm::Value *, unsigned>, size_t> Open; ///< Guards that may still grow, by base and kind.
  llvm::DenseMap<llvm::Instruction *, llvm::SmallVector<size_t>> AtPreheader;
};

} // namespace ferry
