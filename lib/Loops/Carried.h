// Lets several threads each gather a part of what a loop carries from round to round, and then combine their parts.
#pragma once

#include "Loops/Draft.h"
#include "Loops/Folds.h"
#include "Loops/Writer.h"

namespace ferry {

/// A *state* below has one value for each of `Phis`.
class Carried {
public:
  using Values = Writer::Values;

  Carried(const CountedLoop &Counted, ReshapeRules Rules);

  /// Has the loop note in which round it has chosen a value, wherever that can matter. Parts may then have any rounds.
  /// `Count` must hold their number.
  void noteRounds(llvm::Type *Count);
  /// Whether parts that each have some consecutive rounds can be combined, in their order, without that.
  [[nodiscard]] bool foldsInOrder() const;
  /// Has the loop take plain minima and maxima with the hardware's instruction for them.
  void useExtremeInstructions();
  /// Marks floating-point sums and products for LLVM's vectoriser, and returns whether there are any.
  bool allowReassociation();

  /// The state from which a part starts, given that from which the loop does. Exactly one part is the first.
  Values startOfPart(Writer &W, llvm::ArrayRef<llvm::Value *> Start, llvm::Value *IsFirst) const;
  /// Unless the loop notes its rounds, those of `A` must come before those of `B`.
  Values combine(Writer &W, llvm::ArrayRef<llvm::Value *> A, llvm::ArrayRef<llvm::Value *> B) const;
  /// A NaN, or a zero's sign, can make the result differ from the serial loop's. This says whether the serial loop must
  /// be run after all. It is null if that is never so.
  llvm::Value *doubt(Writer &W, llvm::ArrayRef<llvm::Value *> Start, llvm::ArrayRef<llvm::Value *> Result) const;
  /// Whether some minimum or maximum lets a NaN through, so that `noteRounds` leaves such a doubt.
  [[nodiscard]] bool passesNans() const;

  [[nodiscard]] unsigned words() const { return Words; }

  std::optional<LoopNote> Obstacle;        ///< If there is one, only `Phis` and `words` may be used.
  llvm::SmallVector<llvm::PHINode *> Phis; ///< They are gone once the loop has been opened.

private:
  unsigned mirror(const Fold &F, llvm::Constant *Start, llvm::Value *Fresh);

  CountedLoop Counted;
  std::vector<Fold> Folds;
  unsigned Words = 0;
};

} // namespace ferry
