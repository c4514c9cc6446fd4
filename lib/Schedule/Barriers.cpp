#include "Schedule/Barriers.h"

#include "Kernel/Access.h"
#include "Kernel/Markers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {
namespace {

/// What a team may do to its shared memory on one side of a barrier, as far as the nearest other barriers.
class SharedAccesses {
public:
  SharedAccesses(Instruction &Barrier, bool IsAfter) {
    const auto Beyond = [&](Instruction &I) -> SmallVector<Instruction *, 2> {
      if (Instruction *Next = IsAfter ? I.getNextNode() : I.getPrevNode())
        return {Next};
      // Beyond the body's ends anything may happen: the body may run again, and other code runs around it.
      IsUnknown |= IsAfter ? isa<ReturnInst>(I) : I.getParent()->isEntryBlock();
      if (IsAfter)
        return to_vector<2>(map_range(successors(&I), [](BasicBlock *Block) { return &Block->front(); }));
      return to_vector<2>(map_range(predecessors(I.getParent()), [](BasicBlock *Block) { return &Block->back(); }));
    };
    SmallPtrSet<Instruction *, 32> Seen;
    for (SmallVector<Instruction *> Pending = Beyond(Barrier); !Pending.empty();)
      if (Instruction *I = Pending.pop_back_val(); !isMarker(I, Marker::Barrier) && Seen.insert(I).second) {
        note(*I);
        append_range(Pending, Beyond(*I));
      }
  }

  /// Whether this side may write what the other side touches.
  [[nodiscard]] bool disturbs(const SharedAccesses &Other) const {
    if (IsUnknown)
      return Other.IsUnknown || !Other.Touched.empty();
    return any_of(Written, [&](const Value *Tile) { return Other.Touched.contains(Tile); });
  }

private:
  void note(Instruction &I) {
    if (const auto *Call = dyn_cast<CallInst>(&I))
      IsUnknown |= !Call->getCalledFunction()->isDeclaration() && !isa<UnreachableInst>(I.getNextNode());
    IsUnknown |= I.isAtomic();
    for (const Access &Use : accessesOf(I)) {
      SmallVector<const Value *> Origins;
      getUnderlyingObjects(*Use.Pointer, Origins, nullptr, /*MaxLookup=*/0);
      for (const Value *Origin : Origins) {
        // Locals are private, and the race proof keeps members apart in the launch's arrays even without barriers.
        if (isa<AllocaInst>(Origin) || isMarker(Origin, Marker::Value) || isMarker(Origin, Marker::InBlock))
          continue;
        IsUnknown |= !isa<GlobalVariable>(Origin);
        Touched.insert(Origin);
        if (Use.Writes)
          Written.insert(Origin);
      }
    }
  }

  SmallPtrSet<const Value *, 4> Touched, Written;
  bool IsUnknown = false;
};

} // namespace

void thinBarriers(const Instance &In) {
  // The race proof does not cover an unchecked access, so the user may rely on a barrier to order it.
  if (In.K.Arguments.HasUncheckedAccess)
    return;
  for (Instruction &I : make_early_inc_range(instructions(In.body()))) {
    if (!isMarker(&I, Marker::Barrier))
      continue;
    const SharedAccesses Before(I, /*IsAfter=*/false);
    const SharedAccesses After(I, /*IsAfter=*/true);
    if (!Before.disturbs(After) && !After.disturbs(Before))
      I.eraseFromParent();
  }
}

void prepareProducts(Function &Body, bool MayFault) {
  SmallPtrSet<const Value *, 4> Tiles;
  for (const Instruction &I : instructions(Body))
    if (isMarker(&I, Marker::Multiply))
      for (const TileProduct::Operand &Operand : TileProduct::of(I).Operands)
        Tiles.insert(getUnderlyingObject(Operand.Tile, /*MaxLookup=*/0));
  if (Tiles.empty())
    return;
  for (Instruction &I : make_early_inc_range(instructions(Body))) {
    IRBuilder<> Builder(&I);
    if (isMarker(&I, Marker::Barrier))
      createMarker(Builder, Marker::AwaitRuns, Builder.getVoidTy(), Builder.getInt32(0));
    if (MayFault && isMarker(&I, Marker::Multiply))
      createMarker(Builder, Marker::Barrier, Builder.getVoidTy(), {});
    auto *Copy = dyn_cast<MemCpyInst>(&I);
    if (Copy && Copy->getLength() == Builder.getInt64(detail::run_bytes) &&
        Tiles.contains(getUnderlyingObject(Copy->getDest(), /*MaxLookup=*/0)) &&
        isMarker(getUnderlyingObject(Copy->getSource(), /*MaxLookup=*/0), Marker::Value)) { // It is in a leaf.
      createCopyRun(Builder, Copy->getRawDest(), Copy->getRawSource(), Copy->getSourceAlign().valueOrOne(),
                    Builder.getInt32(detail::run_bytes));
      Copy->eraseFromParent();
    }
  }
}

} // namespace ferry
