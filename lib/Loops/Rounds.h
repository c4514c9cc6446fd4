// Brings the loops whose number of rounds is known when they start into one shape:
//
//     do {  round = 0, 1, ...;  (the other phis hold what one round hands to the next)
//     } while (round != last);
//
// Counters and stepping pointers become functions of `round`. All that the code after the loop uses is a value that the
// last round hands on.
#pragma once

#include "Kernel/Arguments.h"
#include "Kernel/ControlFlow.h"

namespace ferry {

/// A loop with a lower constant count is better written out than shared.
inline constexpr unsigned FewestRounds = 16;

struct CountedLoop {
  llvm::Loop *L;
  llvm::PHINode *Round; ///< It has 32 or 64 bits.
  llvm::Value *Last;

  /// Recognises a loop that has been brought into that shape.
  static std::optional<CountedLoop> of(llvm::Loop &L);

  [[nodiscard]] llvm::BranchInst &back() const {
    return *llvm::cast<llvm::BranchInst>(L->getLoopLatch()->getTerminator());
  }
  [[nodiscard]] llvm::BasicBlock &exit() const { return *back().getSuccessor(1); }
  /// The header's phis, without `Round`.
  [[nodiscard]] llvm::SmallVector<llvm::PHINode *> carried() const;
  /// `Last` for a loop that passes its test at least once, which is a plainer expression.
  [[nodiscard]] llvm::Value *usualLast() const;
  /// Whether it has a constant number of rounds below that.
  [[nodiscard]] bool isShorterThan(uint64_t Rounds) const;

  /// Notes that the rounds are independent, for when their addresses no longer show it.
  void markIndependent() const;
  [[nodiscard]] bool isMarkedIndependent() const;

  /// Takes the loop away, and leaves one round with that number, which starts from the loop's first values.
  void runOnlyRound(llvm::Value *Number) const;
};

/// Whether a value is the `Round` of some loop.
bool isRound(const llvm::Value *V);

/// The block that follows a loop, if the loop ends only at its latch or by a fault. Otherwise null.
llvm::BasicBlock *onlyExitOf(const llvm::Loop &L, const ControlFlow &Flow);

/// The branch that skips just that loop, as when it has no rounds, or null.
llvm::BranchInst *guardOf(const llvm::Loop &L);

/// Is asked of the length of a step that is no constant. It returns whether it has made sure that this is from 1 to
/// 2^31 - 1.
using StepTest = llvm::function_ref<bool(llvm::Value *)>;

/// The function's loops must test at their ends.
void countRounds(llvm::Function &F, const KernelArguments &Arguments, StepTest IsPositive = {});

} // namespace ferry
