// A group is the threads that share the rounds of one index. The runtime chooses its size for each launch.
//
// A block's threads are numbered with three digits. The lowest picks one of the indices that run *abreast*, the middle
// one is the thread's *lane* in its group, and the highest picks one of the block's further groups. A block has further
// groups only if each lies within a warp, and none runs abreast. Otherwise the whole block waits at each barrier.
#pragma once

#include "Loops/Carried.h"

namespace ferry {

struct GroupTraits {
  bool HasBarriers; ///< If false, a group always lies within a warp.
  bool KeepsInStep; ///< All indices make the same calls of `gather` and `combine`.
  bool MeetsOnce;   ///< Each index makes the same calls, or none.
  bool HasAnySize;  ///< A group that is a whole block may have fewer threads than the setting says.
  bool MayFault;
  bool HasSplits;
  unsigned Phases;
};

class Group {
public:
  using Values = Writer::Values;

  /// Makes the calling thread's index current, and has `Work` follow. A kernel with reductions has few blocks, so its
  /// threads loop over their indices.
  static void forEachIndex(Writer &W, const GroupTraits &Traits, llvm::ArrayRef<uint32_t> Dimensions,
                           llvm::function_ref<void(const Group &)> Work);

  /// Waits for the group, and makes its writes visible. If a member has faulted, the others return.
  void gather() const;
  /// Leaves in each member what all of their states combine to. `Neutral` is a state that changes no other.
  [[nodiscard]] Values combine(const Carried &Folds, llvm::ArrayRef<llvm::Value *> State,
                               llvm::ArrayRef<llvm::Value *> Neutral, bool HappensOnce) const;

  llvm::Value *Lane, *Lanes;
  llvm::Value *Number, *Indices; ///< The current index's number among all of the launch's.
  llvm::Value *Split, *Splits, *Phase;
  /// The thread lies past the last index, and only keeps company with that index's group.
  llvm::Value *IsSpare;

private:
  Group(Writer &W, const GroupTraits &Traits) : W(W), Traits(Traits) {}
  void gatherInWarp() const;
  void combineInWarp(const Carried &Folds, llvm::ArrayRef<llvm::AllocaInst *> State, llvm::Value *Span) const;

  Writer &W;
  GroupTraits Traits;
  llvm::Value *Thread, *Warp, *AbreastLog2, *Seat;
  llvm::Value *Width, *WidthInWarp, *IsWholeBlock;
  /// The first of some lanes of the warp, and their number: those of the group, and those that a call waits for.
  std::array<llvm::Value *, 2> Own, Among;
  llvm::BasicBlock *Leave;
};

} // namespace ferry
