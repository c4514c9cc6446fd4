// What the forms need to know of one copy of a kernel's body: its loops, and the memory that it touches.
#pragma once

#include "Kernel/Kernel.h"
#include "Loops/Rounds.h"
#include "Loops/Strides.h"

namespace ferry {

enum class Memory : uint8_t {
  Fixed,     ///< Nothing writes it during the launch.
  Written,   ///< An array that the kernel writes.
  Local,     ///< A variable of the body.
  Reduction, ///< What a thread has gathered for the kernel's reductions.
  Unknown,   ///< It may be in one of several places, of which some are written.
};

/// One use of memory that does not belong to a fault's report.
struct Touch {
  llvm::Instruction *I;
  llvm::Value *Pointer; ///< It may be null if the memory is unknown.
  Memory Where;
  uint32_t Leaf; ///< Or `abi::none`.
  bool Writes;
  uint64_t Size; ///< 0 if it is no constant.

  [[nodiscard]] llvm::BasicBlock *block() const { return I->getParent(); }
  /// Whether others could see it, or its absence.
  [[nodiscard]] bool isEffect() const { return Where != Memory::Local && (Writes || I->isAtomic()); }
};

using Blocks = llvm::SmallPtrSet<llvm::BasicBlock *, 32>;

/// It describes the function as it was when this was made.
struct Nest {
  Nest(Kernel &K, llvm::Function &Body);

  [[nodiscard]] auto touchesIn(const llvm::Loop &L) const {
    return llvm::make_filter_range(Touches, [&L](const Touch &T) { return L.contains(T.I); });
  }
  [[nodiscard]] bool has(Memory Where) const {
    return llvm::any_of(Touches, [&](const Touch &T) { return T.Where == Where; });
  }
  /// The blocks from which one of those loops can be reached, and their own. The rest of the body is its *tail*.
  [[nodiscard]] static Blocks leadingTo(llvm::ArrayRef<CountedLoop> Loops);
  /// The blocks of the tail that follow one of the others.
  [[nodiscard]] llvm::SmallVector<llvm::BasicBlock *> entriesOfTail(const Blocks &Head) const;
  /// Whether a block runs in each round of a loop, unless a check fails.
  [[nodiscard]] bool isInEachRound(const llvm::BasicBlock *Block, const llvm::Loop &L) const {
    return Flow.Loops.getLoopFor(Block) == &L && Flow.Dominators.dominates(Block, L.getLoopLatch());
  }
  [[nodiscard]] bool endsInCheck(const llvm::BasicBlock *Block) const {
    return llvm::any_of(successors(Block), [&](const llvm::BasicBlock *Next) { return Flow.isDoomed(Next); });
  }
  [[nodiscard]] bool hasChecks() const {
    return llvm::any_of(Body, [&](const llvm::BasicBlock &Block) { return Flow.isDoomed(&Block); });
  }
  /// Whether one instruction can run before another, in the same round of `Within` if that is given.
  [[nodiscard]] static bool mayPrecede(const llvm::Instruction &First, const llvm::Instruction &Second,
                                       const llvm::Loop *Within = nullptr);

  Kernel &K;
  llvm::Function &Body;
  const ControlFlow Flow;
  std::vector<Touch> Touches;
  mutable Strides Offsets;
};

unsigned instructionsIn(const llvm::Loop &L);
void eraseDeadCode(llvm::Function &F);

} // namespace ferry
