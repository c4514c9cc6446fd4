// Chooses the loops whose rounds a group of threads is to share, and describes them to the runtime.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

struct SpreadPlan {
  /// It has no loops if none can be spread. With `Explains`, it tells the user about each loop.
  SpreadPlan(Draft &D, const Nest &Code, bool Explains);

  /// Stores the formulas by which the runtime chooses the size of a group.
  void describe(Form &Into) const;

  [[nodiscard]] bool contains(const llvm::BasicBlock *Block) const {
    return llvm::any_of(Loops, [&](const CountedLoop &Counted) { return Counted.L->contains(Block); });
  }

  llvm::SmallVector<CountedLoop> Loops; ///< None lies in another. Each comes after those that can run before it.
  Blocks Head;                          ///< See `Nest::leadingTo`.
  llvm::Value *IsLegal;
  bool KeepsInStep = true; ///< All indices take the same path through the head.

private:
  FormulaWriter &Math;
  llvm::Value *Rounds, *CostAlongRounds, *CostAlongIndices, *SharedWork, *RepeatedWork;
};

} // namespace ferry
