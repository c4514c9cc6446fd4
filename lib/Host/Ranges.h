// Turns touches into as few range checks as it can, and takes those out of the loops that have no launch.
#pragma once

#include "Host/Guards.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace ferry {

class Ranges {
public:
  /// Nothing in a loop that `IsQuiet` accepts puts more on a device. If `IsExact`, a check covers only what will really
  /// be touched, give or take the gaps of a short stride: staged data must not come back for an access that never
  /// happens.
  Ranges(llvm::ScalarEvolution &Evolution, const llvm::LoopInfo &Loops, const llvm::DominatorTree &Dominators,
         std::function<bool(const llvm::Loop &)> IsQuiet, bool IsExact);

  /// Whether the touch's check would leave its innermost loop.
  [[nodiscard]] bool canHoist(const Touch &T, llvm::Instruction &I) const { return hoisted(T, I).has_value(); }

  /// Touches come in their blocks' order. Those that are not hoisted may share a check until `separate` is called.
  void add(Touch T, llvm::Instruction &I);
  void separate() { Open.clear(); }

  /// It uses the analyses first, and only then changes the flow of control.
  void emit(Guards &Out);

private:
  struct Hoisted {
    const llvm::SCEV *Begin, *Size;
    llvm::Instruction *Before;
  };

  /// From `First` to `Last` bytes past a base: a value and a size, or else `Loop`'s two.
  struct Check {
    llvm::Instruction *Before;
    abi::Touch How;
    llvm::Value *Base = nullptr, *Size = nullptr;
    Hoisted Loop{};
    int64_t First = 0, Last = 0;
  };

  [[nodiscard]] std::optional<Hoisted> hoisted(const Touch &T, llvm::Instruction &I) const;
  [[nodiscard]] bool runsInEveryRound(const llvm::BasicBlock &Block, const llvm::Loop &L) const;
  [[nodiscard]] std::optional<Hoisted> outOf(const llvm::Loop &L, Hoisted Inner) const;
  void addHoisted(const Hoisted &Range, abi::Touch How);

  llvm::ScalarEvolution &Evolution;
  const llvm::LoopInfo &Loops;
  const llvm::DominatorTree &Dominators;
  std::function<bool(const llvm::Loop &)> IsQuiet;
  bool IsExact;
  llvm::SCEVExpander Expander;
  std::vector<Check> Checks;
  llvm::DenseMap<std::pair<llvm::Value *, unsigned>, size_t> Open; ///< By base and kind of touch.
  llvm::DenseMap<llvm::Instruction *, llvm::SmallVector<size_t>> AtPreheader;
};

} // namespace ferry
