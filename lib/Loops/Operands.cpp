#include "Loops/Operands.h"

#include "Kernel/Divergence.h"
#include "Loops/Order.h"
#include "Memory/SharedMemory.h"

using namespace llvm;

namespace ferry {

bool SharedOperands::isAllThatItReads(const Nest &Code, const Loop &L) const {
  return L.isInnermost() && all_of(L.blocks(), [&](BasicBlock *Block) {
           return !Code.endsInCheck(Block) && all_of(*Block, [&](Instruction &I) {
             return isa<PHINode>(I) || I.isTerminator() || Slice::isHarmless(I) ||
                    any_of(Loads, [&](const Fetch &F) { return F.Load.I == &I; });
           });
         });
}

std::optional<SharedOperands> SharedOperands::find(const Draft &D, const Nest &Code, const CountedLoop &Counted) {
  const Loop &L = *Counted.L;
  SharedOperands Found;
  Found.IsReachedByAll = !Divergence(*D.Body, Code.Flow).branchBefore(L.getLoopPreheader());
  for (const Touch &T : Code.touchesIn(L))
    if (isFetchable(T, Code, L) && variesIn(T.Pointer, L) && Found.Addresses.addHarmless(T.Pointer, Counted.Round))
      Found.Loads.push_back({.Load = T,
                             .IsGuarded = !Found.IsReachedByAll || !Code.isInEachRound(T.block(), L) ||
                                          followsCheck(*T.I, Code, nullptr)});
  constexpr size_t MostOperands = 8;
  // An index that would not come to the loop goes through it all the same.
  if (Found.Loads.empty() || Found.Loads.size() > MostOperands ||
      (!Found.IsReachedByAll && !Found.isAllThatItReads(Code, L)))
    return std::nullopt;

  const uint32_t Fastest = D.Order.back();
  const auto AnyVariesWith = [&](std::initializer_list<uint32_t> Dimensions) {
    return any_of(Found.Loads, [&](const Fetch &F) {
      return all_of(Dimensions, [&](uint32_t Dimension) { return variesWith(F.Load.Pointer, Dimension); });
    });
  };
  if (AnyVariesWith({Fastest})) {
    for (const uint32_t Other : drop_end(D.Order))
      if (!AnyVariesWith({Fastest, Other}) && (!Found.DownDimension || AnyVariesWith({Other})))
        Found.DownDimension = Other;
    if (!Found.DownDimension)
      return std::nullopt;
  }
  for (const Fetch &F : Found.Loads) {
    const uint32_t Own = variesWith(F.Load.Pointer, Fastest) ? Fastest : Found.DownDimension.value_or(Fastest);
    StrideCost AlongRounds(D);
    StrideCost AlongOwn(D);
    AlongRounds.add(D, Code, F.Load, L);
    AlongOwn.add(D, Code, F.Load, Own);
    const Side IfItVaries = Own == Fastest ? Across : Down;
    Found.Sides.push_back(variesWith(F.Load.Pointer, Own) ? IfItVaries : Neither);
    Found.RunAlongRounds.push_back(AlongRounds.Known < AlongOwn.Known);
  }
  return Found;
}

Panel::Panel(Writer &W, Type *Held, unsigned Positions, unsigned Depth, unsigned Threads, bool RunsAlongRounds)
    : W(W), Held(Held), Positions(Positions), Depth(Depth), Threads(Threads) {
  constexpr unsigned Sector = 32;
  constexpr unsigned Widest = 16;
  const unsigned Size = W.module().getDataLayout().getTypeAllocSize(Held);
  Run = RunsAlongRounds ? std::min(Sector / Size, Depth) : 1;
  // With a gap, the threads that store one position's rounds use different banks.
  Pitch = Positions + (Run > 1 && Positions > 1 ? Widest / Size : 0);
  Memory = createSharedMemory(W.module(), uint64_t{2} * Depth * Pitch * Size);
}

/// The elements are numbered with three digits: the round within a run, the position, and the run. All sizes are powers
/// of two, so the thread and the turn each set bits of their own. If there are too few elements, threads repeat some.
SmallVector<std::pair<Value *, Value *>> Panel::partOf(Value *Thread) const {
  const auto Split = [&](Value *Number) {
    Value *Above = W.CreateUDiv(Number, W.getInt32(Run));
    Value *Runs = W.CreateURem(W.CreateUDiv(Above, W.getInt32(Positions)), W.getInt32(Depth / Run));
    return std::pair(W.CreateURem(Above, W.getInt32(Positions)),
                     W.CreateNUWAdd(W.times(Runs, Run), W.CreateURem(Number, W.getInt32(Run))));
  };
  const auto [Position, Round] = Split(Thread);
  SmallVector<std::pair<Value *, Value *>> Part;
  for (unsigned First = 0; First < Positions * Depth; First += Threads) {
    const auto [FurtherPositions, FurtherRounds] = Split(W.getInt32(First));
    Part.emplace_back(W.CreateNUWAdd(Position, FurtherPositions), W.CreateNUWAdd(Round, FurtherRounds));
  }
  return Part;
}

Value *Panel::cell(Value *Half, Value *Round, Value *Position) const {
  Value *Start = W.CreateInBoundsGEP(Held, Memory, W.times(Half, Depth * Pitch));
  return W.CreateInBoundsGEP(Held, W.CreateInBoundsGEP(Held, Start, Position),
                             W.CreateNSWMul(Round, W.getInt32(Pitch)));
}

ArrayRef<Value *> Panel::store(Value *Thread, Value *Half, ArrayRef<Value *> Fetched) const {
  W.when(Positions * Depth >= Threads ? W.getTrue() : W.CreateICmpULT(Thread, W.getInt32(Positions * Depth)), [&] {
    for (const auto &[Position, Round] : partOf(Thread))
      W.CreateStore(Fetched.consume_front(), cell(Half, Round, Position));
  });
  return Fetched;
}

Writer::Values Panel::read(Value *Half, Value *Round, Value *Position, unsigned Count) const {
  if (Count == 1)
    return {W.CreateLoad(Held, cell(Half, Round, Position))};
  Value *Together = W.CreateLoad(FixedVectorType::get(Held, Count), cell(Half, Round, Position));
  Writer::Values Read;
  for (const unsigned Number : seq(Count))
    Read.push_back(W.CreateExtractElement(Together, Number));
  return Read;
}

} // namespace ferry
