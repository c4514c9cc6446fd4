// Recognises what a loop carries from round to round as *folds*: sums, products, minima and the like, whose running
// values nothing else reads.
#pragma once

#include "Loops/Rounds.h"
#include "Writes/Operation.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {

struct Fold {
  Operation Op;
  /// Numbers among the loop's carried phis: the value, and then those that are chosen along with it.
  llvm::SmallVector<unsigned, 2> Parts;
  llvm::SetVector<llvm::Value *> Chain;         ///< The value's phi, and all that the loop makes of it.
  llvm::SmallVector<llvm::SelectInst *> Steps;  ///< Those of the chain that choose between the old and a new value.
  llvm::SmallSetVector<llvm::Value *, 2> Tests; ///< Their comparisons, and the conditions that are made from those.
  bool ZerosDiffer = false;                     ///< It may have to choose between 0 and -0.
  bool IsAssignedInEachRound = false;

  // `Carried` adds these. The first two are numbers among the phis.
  std::optional<unsigned> Round, MetNan;
  llvm::Intrinsic::ID Extreme = llvm::Intrinsic::not_intrinsic;

  [[nodiscard]] bool chooses() const { return Op.is(Operation::Kind::Choose) || Op.is(Operation::Kind::Assign); }
  [[nodiscard]] bool passesNans() const { return llvm::CmpInst::isUnordered(Op.Wins); }
  /// A step's old value, and its new one.
  [[nodiscard]] std::pair<llvm::Value *, llvm::Value *> sidesOf(llvm::SelectInst &Step) const {
    return Chain.contains(Step.getTrueValue()) ? std::pair(Step.getTrueValue(), Step.getFalseValue())
                                               : std::pair(Step.getFalseValue(), Step.getTrueValue());
  }
};

/// Returns nothing if the loop carries anything else.
std::optional<std::vector<Fold>> findFolds(const CountedLoop &Counted);

} // namespace ferry
