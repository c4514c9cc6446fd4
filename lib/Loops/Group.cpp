#include "Loops/Group.h"

#include "Memory/SharedMemory.h"
#include "Target/Target.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace ferry {

using detail::GridFact;

void Group::forEachIndex(Writer &W, const GroupTraits &Traits, ArrayRef<uint32_t> Dimensions,
                         function_ref<void(const Group &)> Work) {
  Group G(W, Traits);
  G.Leave = BasicBlock::Create(W.getContext(), "", W.GetInsertBlock()->getParent());
  // A lane that has lost a partner to a fault must not go on to a reduction's barriers, where it would wait for ever.
  // Where a warp stops as one, the lane must stay, since its partner may not have reported the fault yet.
  IRBuilder<> Leaving(ReturnInst::Create(W.getContext(), G.Leave));
  if (targetOf(W.module()).traits().LanesStopAlone)
    createMarker(Leaving, Marker::Abandon, W.getVoidTy(), {});
  Value *One = W.getInt32(1);
  Value *LanesLog2 = W.setting(abi::Setting::lanes_log2);
  G.AbreastLog2 = Traits.KeepsInStep ? W.setting(abi::Setting::abreast_log2) : W.getInt32(0);
  G.Thread = W.grid(GridFact::thread);
  G.Warp = W.grid(GridFact::lanes);
  G.Lanes = W.CreateShl(One, LanesLog2);
  G.Lane = W.CreateAnd(W.CreateLShr(G.Thread, G.AbreastLog2), W.plus(G.Lanes, -1));
  Value *IsAbreast = W.CreateIsNotNull(G.AbreastLog2);
  G.Width = W.CreateShl(G.Lanes, G.AbreastLog2);
  G.WidthInWarp = W.lesser(G.Width, G.Warp);
  G.IsWholeBlock = Traits.HasBarriers ? W.CreateOr(W.CreateICmpUGT(G.Width, G.Warp), IsAbreast) : W.getFalse();
  Value *Seat = W.CreateSelect(IsAbreast, W.CreateAnd(G.Thread, W.plus(W.CreateShl(One, G.AbreastLog2), -1)),
                               W.CreateLShr(G.Thread, LanesLog2));
  Value *Threads = W.grid(GridFact::threads);
  Value *Seats = W.CreateLShr(Threads, LanesLog2);
  if (Traits.HasAnySize) {
    G.Lanes = W.lesser(G.Lanes, Threads);
    Seats = W.CreateBinaryIntrinsic(Intrinsic::umax, Seats, One);
  }
  G.Indices = W.countOf(Dimensions);
  G.Phase = Traits.HasSplits ? W.setting(abi::Setting::phase) : W.getInt32(0);
  G.Splits = Traits.HasSplits ? W.setting(abi::Setting::splits) : One;
  Value *Sharing = W.CreateSelect(W.CreateICmpEQ(G.Phase, W.getInt32(Traits.Phases)), One, G.Splits);

  // A call is far quicker if it waits for the whole warp. It can if the other groups either come to it too or exit.
  G.Own = G.Among = {W.CreateAnd(W.CreateURem(G.Thread, G.Warp), W.CreateNeg(G.WidthInWarp)), G.WidthInWarp};
  if ((Traits.KeepsInStep || Traits.MeetsOnce) && W.K.PartialBytes == 0)
    G.Among = {W.getInt32(0), G.Warp};

  const auto RunSlot = [&](Value *Slot) {
    G.Split = W.CreateAnd(Slot, W.plus(Sharing, -1));
    Value *First =
        W.CreateMul(W.CreateLShr(Slot, W.CreateBinaryIntrinsic(Intrinsic::cttz, Sharing, W.getTrue())), Seats);
    Value *Left = W.CreateSub(G.Indices, First);
    G.IsSpare = W.CreateICmpUGE(Seat, Left);
    G.Seat = W.lesser(Seat, W.plus(Left, -1));
    G.Number = W.CreateAdd(First, G.Seat);
    W.when(W.CreateOr(W.CreateNot(G.IsSpare), IsAbreast), [&] {
      W.goTo(Dimensions, G.Number);
      Work(G);
    });
  };
  if (W.K.PartialBytes == 0)
    return RunSlot(W.grid(GridFact::block));
  W.loop(W.grid(GridFact::block), W.pieces(G.Indices, Seats), W.grid(GridFact::blocks), RunSlot, /*Unrolls=*/1);
  W.barrier(); // The groups of a warp must all be back before it combines its threads' results.
}

void Group::gatherInWarp() const {
  Value *AreAllThere = createMarker(W, Marker::Gather, W.getInt1Ty(), {Among[0], Among[1], Own[0], Own[1]});
  if (Traits.MayFault)
    W.leaveIf(W.CreateNot(AreAllThere), Leave);
}

void Group::gather() const {
  W.when(W.CreateNot(IsWholeBlock), [&] { gatherInWarp(); });
  W.when(IsWholeBlock, [&] { W.barrier(); });
}

void Group::combineInWarp(const Carried &Folds, ArrayRef<AllocaInst *> State, Value *Span) const {
  AllocaInst *Distance = W.variable(W.CreateShl(W.getInt32(1), AbreastLog2));
  W.when(W.CreateICmpULT(W.get(Distance), Span), [&] {
    BranchInst *Back = W.repeat([&] {
      const Values Mine = map_to_vector<4>(State, [&](AllocaInst *Part) { return W.get(Part); });
      const Values Words = W.toWords(Mine);
      const Values Other = W.fromWords(Mine, [&](unsigned Word) {
        return createMarker(W, Marker::Exchange, W.getInt32Ty(), {Words[Word], W.get(Distance), Among[0], Among[1]});
      });
      for (const auto &[Part, Both] : zip(State, Folds.combine(W, Mine, Other)))
        W.CreateStore(Both, Part);
      W.CreateStore(W.times(W.get(Distance), 2), Distance);
      return W.CreateICmpULT(W.get(Distance), Span);
    });
    Writer::unroll(*Back, 1);
  });
}

Group::Values Group::combine(const Carried &Folds, ArrayRef<Value *> State, ArrayRef<Value *> Neutral,
                             bool HappensOnce) const {
  const auto Variables = map_to_vector(State, [&](Value *Part) { return W.variable(Part); });
  const auto Get = [&] { return map_to_vector<4>(Variables, [&](AllocaInst *Part) { return W.get(Part); }); };
  const auto Set = [&](ArrayRef<Value *> New) {
    for (const auto &[Variable, Part] : zip(Variables, New))
      W.CreateStore(Part, Variable);
  };
  if (Traits.MayFault)
    W.when(W.CreateNot(IsWholeBlock), [&] { gatherInWarp(); });
  combineInWarp(Folds, Variables, WidthInWarp);

  // Each warp leaves its results in shared memory, and then each combines those of all warps.
  W.when(IsWholeBlock, [&] {
    GlobalVariable *Table =
        createSharedMemory(W.module(), sizeof(uint32_t) * abi::most_threads_abreast * Folds.words());
    const auto Cell = [&](unsigned Word, Value *OfWarp, Value *Beside) {
      Value *Place = W.CreateAdd(W.CreateShl(OfWarp, AbreastLog2), Beside);
      return W.CreateGEP(W.getInt32Ty(), Table, W.plus(Place, static_cast<int>(Word * abi::most_threads_abreast)));
    };
    Value *InWarp = W.CreateURem(Thread, Warp);
    Value *LaneInWarp = W.CreateLShr(InWarp, AbreastLog2);
    if (!HappensOnce || W.K.PartialBytes != 0) // Another warp may still be reading the last results.
      W.barrier();
    W.when(W.CreateIsNull(LaneInWarp), [&] {
      for (const auto &[Word, Bits] : enumerate(W.toWords(Get())))
        W.CreateStore(Bits, Cell(Word, W.CreateUDiv(Thread, Warp), InWarp));
    });
    W.barrier();
    Set(Neutral);
    const auto TakeIn = [&](Value *OfWarp) {
      Set(Folds.combine(W, Get(), W.fromWords(State, [&](unsigned Word) {
        return W.CreateLoad(W.getInt32Ty(), Cell(Word, OfWarp, Seat));
      })));
    };
    Value *Warps = W.CreateUDiv(W.grid(GridFact::threads), Warp);
    Value *Rounded = W.CreateUDiv(Width, Warp); // Up, to a power of two.
    W.loop(W.CreateAnd(LaneInWarp, W.plus(Rounded, -1)), Warps, W.CreateLShr(Warp, AbreastLog2), TakeIn, /*Unrolls=*/1);
    combineInWarp(Folds, Variables, W.lesser(W.CreateShl(Rounded, AbreastLog2), Warp));
  });
  return Get();
}

} // namespace ferry
