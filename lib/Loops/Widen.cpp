#include "Loops/Widen.h"

#include "Kernel/Divergence.h"
#include "Loops/Dependence.h"
#include "Loops/Slice.h"
#include "Loops/Writer.h"
#include "Writes/Values.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace ferry {
namespace {

struct Dimension {
  SmallVector<CountedLoop, 2> Loops;
  Value *Shift = nullptr; ///< If it is given, the new index is the round plus this.
  Value *Last = nullptr;  ///< A formula for the greatest index.
  Value *IsLegal = nullptr;

  Value *roundOf(Value *Index, Writer &W) const { return Shift ? W.CreateSub(Index, recompute(Shift, W)) : Index; }
};

class Widener {
public:
  explicit Widener(Draft &D) : D(D), Code(D.K, *D.Body) {}

  /// Where there is no room for all loops of a nest, the inner ones matter more, since they have the short strides.
  bool run() {
    const auto First = find_if(Code.Touches, [&](const Touch &T) { return T.isEffect() && loopOf(T); });
    SmallVector<Dimension> Candidates;
    for (Loop *L = First != Code.Touches.end() ? loopOf(*First) : nullptr; L; L = L->getParentLoop())
      if (std::optional<Dimension> Found = Candidates.size() + D.rank() < abi::max_rank ? plan(*L) : std::nullopt)
        Candidates.push_back(std::move(*Found));
    if (Candidates.empty())
      return false;
    add(Candidates.back());
    return true;
  }

private:
  [[nodiscard]] Loop *loopOf(const Touch &T) const { return Code.Flow.Loops.getLoopFor(T.block()); }

  static bool contains(ArrayRef<CountedLoop> Loops, const BasicBlock *Block) {
    return any_of(Loops, [&](const CountedLoop &Counted) { return Counted.L->contains(Block); });
  }

  /// Where the indices start at different places, as in `for (j = i; j < n; ++j)`, they share operands for equal `j`.
  [[nodiscard]] Value *shiftOf(const CountedLoop &Counted) const {
    for (User *U : Counted.Round->users())
      if (Value *Start = nullptr; match(U, m_Add(m_Value(Start), m_Specific(Counted.Round))) && isRegular(Start) &&
                                  !isUniform(Start) &&
                                  D.valueOf(Code.Offsets.of(Start) + Code.Offsets.of(Counted.usualLast()), Code))
        return Start;
    return nullptr;
  }

  std::optional<Dimension> plan(Loop &Seed) {
    const std::optional<CountedLoop> First = CountedLoop::of(Seed);
    if (!First || First->isShorterThan(FewestRounds))
      return std::nullopt;
    Dimension Found{.Loops = {*First}, .Shift = shiftOf(*First)};
    Found.Last = D.mostOf(*First, Code, Found.Shift);
    if (!Found.Last)
      return std::nullopt;
    for (const Touch &T : Code.Touches)
      for (Loop *L = loopOf(T); L && T.isEffect() && !contains(Found.Loops, T.block()); L = L->getParentLoop())
        if (const std::optional<CountedLoop> Other = CountedLoop::of(*L);
            Other && isSameValue(Other->Last, First->Last, D.K.Arguments) &&
            none_of(Found.Loops, [&](const CountedLoop &Some) { return L->contains(Some.L); }))
          Found.Loops.push_back(*Other);
    if (!suits(Found.Loops))
      return std::nullopt;
    const Independence Verdict = areRoundsIndependentThroughout(D, Code, Found.Loops);
    Found.IsLegal = Verdict.Holds;
    return Verdict.Obstacle ? std::nullopt : std::optional(Found);
  }

  [[nodiscard]] bool suits(ArrayRef<CountedLoop> Loops) const {
    const Blocks Head = Nest::leadingTo(Loops);
    for (const CountedLoop &Counted : Loops) // What the last round leaves is right only in the index that has it.
      if (!all_of(Counted.carried(), std::mem_fn(&Value::use_empty)) ||
          ((Head.contains(&Counted.exit()) || !isUniform(Counted.Last)) && !Counted.exit().phis().empty()))
        return false;
    // A reduction breaks ties by the indices' order, which must remain that of the rounds.
    if (hasMarker(*D.Body, Marker::Place) && (Loops.size() > 1 || !Loops.front().L->isOutermost()))
      return false;

    constexpr unsigned MostRepeated = 96;
    unsigned Repeated = 0;
    for (BasicBlock *Block : Head) {
      if (contains(Loops, Block))
        continue;
      const Loop *Around = Code.Flow.Loops.getLoopFor(Block);
      if (Around && none_of(Loops, [&](const CountedLoop &Counted) { return Around->contains(Counted.L); }))
        return false;
      Repeated += count_if(*Block, [](Instruction &I) { return !isUniform(&I); });
    }
    return Repeated <= MostRepeated &&
           all_of(Code.Touches, [&](const Touch &T) { return contains(Loops, T.block()) || maySurround(T, Head); });
  }

  /// Whether a touch outside the loops can do without their order.
  [[nodiscard]] bool maySurround(const Touch &T, const Blocks &Head) const {
    const bool IsRepeated = Head.contains(T.block());
    if (IsRepeated && (T.isEffect() || T.Where == Memory::Reduction))
      return false;
    return T.Where != Memory::Written || hasOnlyCommutingUpdates(Code, T.Leaf, D.Shared.Rules) ||
           none_of(Code.Touches, [&](const Touch &Other) {
             return Other.Leaf == T.Leaf && (T.Writes || Other.Writes) && Head.contains(Other.block());
           });
  }

  void runOneRound(const CountedLoop &Counted, Value *Index, const Dimension &Of, bool MayLackIt) {
    Writer W(D.K, *Counted.L->getLoopPreheader()->getTerminator());
    Value *Round = Of.roundOf(Index, W);
    for (User *U : to_vector(Counted.Round->users()))
      if (Value *Start = nullptr; Of.Shift && match(U, m_Add(m_Value(Start), m_Specific(Counted.Round))) &&
                                  isSameValue(Start, Of.Shift, D.K.Arguments))
        U->replaceAllUsesWith(Index);
    if (MayLackIt)
      W.leaveIf(W.CreateICmpUGT(Round, Counted.Last), &Counted.exit());
    Counted.runOnlyRound(Round);
  }

  /// If an index without a round has nothing else to do, this returns the condition on which it comes to the loops.
  [[nodiscard]] Value *guardOfAllWork(ArrayRef<CountedLoop> Loops) const {
    const BranchInst *Guard = guardOf(*Loops.front().L);
    const auto HasSameGuard = [&](const CountedLoop &Counted) {
      const BranchInst *Own = guardOf(*Counted.L);
      return Own && Own->getSuccessor(0) == Counted.L->getLoopPreheader() &&
             Own->getCondition() == Guard->getCondition();
    };
    const bool IsAllWork =
        Guard && isRegular(Guard->getCondition()) && Slice().addHarmless(Guard->getCondition()) &&
        Slice().addHarmless(Loops.front().Last) && all_of(Loops, HasSameGuard) && !Code.hasChecks() &&
        all_of(Code.Touches, [&](const Touch &T) { return !T.isEffect() || contains(Loops, T.block()); });
    return IsAllWork ? Guard->getCondition() : nullptr;
  }

  void add(const Dimension &New) {
    FormulaWriter &Math = D.Math;
    const CountedLoop &First = New.Loops.front();
    const unsigned Number = D.rank();
    D.Order.push_back(Number);
    D.Extents.push_back(Math.CreateAdd(New.Last, Math.getInt64(1)));
    D.IsLegal = Math.CreateAnd(D.IsLegal, New.IsLegal);
    Value *Rounds = Math.getInt64(1);
    for (Value *Extent : D.Extents)
      Rounds = Math.CreateMul(Rounds, Extent);
    D.Pays = Math.CreateICmpUGE(Rounds, Math.getInt64(FewestRounds / 2));
    // If only some indices come to the loop, most of the new ones may have nothing to do. The arrays then set a limit.
    if (Divergence(*D.Body, Code.Flow).branchBefore(First.L->getLoopPreheader()))
      D.Pays = Math.CreateAnd(D.Pays, Math.CreateICmpULE(D.indices(), D.bytesTouchedBy(*First.L, Code)));

    const SmallVector<BasicBlock *> Tail = Code.entriesOfTail(Nest::leadingTo(New.Loops));
    Value *Guard = isUniform(First.Last) ? nullptr : guardOfAllWork(New.Loops);
    Writer W(D.K, *D.Body->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *Index = createMarker(W, Marker::Index, W.getInt64Ty(), W.getInt32(Number));
    Value *IsEarlier = W.CreateICmpNE(W.plus(Index, 1), factOfLaunch(D.K, abi::ValueKind::index_count, Number, W));
    BasicBlock *Done = BasicBlock::Create(W.getContext(), "", D.Body);
    ReturnInst::Create(W.getContext(), Done);
    Index = W.CreateTrunc(Index, First.Round->getType(), "", /*IsNUW=*/true, /*IsNSW=*/true);
    // Where the number of rounds differs among the indices, some new indices have none. One test at the start is best,
    // since a loop around those loops can then be tiled.
    if (Guard) {
      W.leaveIf(W.CreateNot(recompute(Guard, W)), Done);
      W.leaveIf(W.CreateICmpUGT(New.roundOf(Index, W), recompute(First.Last, W)), Done);
    }
    const bool AreNested = any_of(New.Loops, [](const CountedLoop &Counted) { return !Counted.L->isOutermost(); });
    for (const CountedLoop &Counted : New.Loops) {
      D.Shared.tellSchedule(Remark::Kind::Widened, Counted.L, New.IsLegal);
      if (Guard)
        guardOf(*Counted.L)->setCondition(W.getTrue());
      else if (AreNested) // The loops around them may then be tiled.
        D.assumeEntered(*Counted.L);
      runOneRound(Counted, Index, New, /*MayLackIt=*/!Guard && !isUniform(Counted.Last));
    }
    for (BasicBlock *Block : Tail) {
      W.SetInsertPoint(Block->getFirstInsertionPt());
      W.leaveIf(IsEarlier, Done);
    }
    eraseDeadCode(*D.Body);
  }

  Draft &D;
  const Nest Code;
};

} // namespace

bool widen(Draft &D) {
  while (Widener(D).run())
    ;
  return !D.Extents.empty();
}

} // namespace ferry
