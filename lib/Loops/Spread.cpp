#include "Loops/Spread.h"

#include "Loops/Collapse.h"
#include "Loops/Dependence.h"
#include "Loops/Group.h"
#include "Loops/KeptRows.h"
#include "Loops/SpreadPlan.h"
#include "Writes/Values.h"

#include "ferry/abi/kernel.hpp"

#include <deque>

using namespace llvm;

namespace ferry {
namespace {

constexpr unsigned UsualBatch = 16;

class Spreader {
public:
  Spreader(const Draft &Original, bool Explains)
      : D(Original.copy()), Code(D.K, *D.Body), Plan(D, Code, Explains), W(D.K, D.Body->front().front()) {}

  [[nodiscard]] bool applies() const { return !Plan.Loops.empty(); }

  /// Returns whether there are rows to keep. If so, each thread will have only one batch.
  bool keepRows() {
    if (!Plan.KeepsInStep || !all_of(Plan.Loops, [&](const CountedLoop &Counted) {
          return Counted.L->isOutermost() && D.Math.of(Counted.Last);
        }))
      return false;
    Rows = findKeptRows(Code, Plan.Loops);
    for (const KeptRow &Row : Rows) {
      D.Shared.tell({Remark::Kind::KeptInRegisters, Row.Leaf});
      for (Value *Last : Row.Lasts)
        if (!isSameValue(Last, Row.Lasts.front(), D.K.Arguments))
          D.IsLegal = D.Math.CreateAnd(D.IsLegal, D.Math.CreateICmpEQ(D.Math.of(Last), D.Math.of(Row.Lasts.front())));
    }
    return !Rows.empty();
  }

  void addForm(StringRef Name) {
    prepare();
    const Region Whole = detachBody(*D.Body);
    Done = Whole.End->getParent();
    W.SetInsertPoint(D.Body->getEntryBlock().getTerminator());
    if (Traits.HasSplits && Traits.MayFault)
      stopAfterFaults();
    std::optional<Group> Members;
    Group::forEachIndex(W, Traits, D.orderInARow(), [&](const Group &G) {
      Members.emplace(G);
      IsLeader = W.CreateAnd({W.CreateIsNull(G.Lane), W.CreateNot(G.IsSpare),
                              W.CreateOr(W.CreateIsNull(G.Phase), W.CreateICmpEQ(G.Phase, W.getInt32(Traits.Phases)))});
      for (KeptRow &Row : Rows)
        Row.begin(W, Batch);
      Head = findHead();
      W.run(Whole);
    });
    rewrite(*Members); // NOLINT(bugprone-unchecked-optional-access): the code above has been written once.

    D.IsLegal = D.Math.CreateAnd(D.IsLegal, Plan.IsLegal);
    Form &Made = D.addForm(Name, abi::Mapping::grid_groups);
    Plan.describe(Made);
    Made.Record.batch = Batch;
    Made.Record.run = Run;
    Made.Record.has_one_batch = !Rows.empty();
    Made.Record.has_barriers = Traits.HasBarriers;
    Made.Record.allows_abreast = Traits.KeepsInStep && Traits.HasBarriers && Rows.empty();
    Made.Record.phases = Traits.HasSplits ? Traits.Phases : 0;
    Made.Record.needs_last_phase = Traits.HasSplits && NeedsLastPhase;
    Made.Record.partial_words = Traits.HasSplits ? PartialWords : 0;
  }

private:
  struct Part {
    CountedLoop Counted;
    Carried Folds;
    Fetches Ahead;
    bool MustGather;
    bool IsNested;
    bool IsShort;       ///< Its rounds do little but load.
    unsigned FirstWord; ///< Among the partial results.
    Type *Count = nullptr;
    BasicBlock *Serial = nullptr; ///< A copy of the loop as it was.
  };

  [[nodiscard]] bool isAround(const Touch &T) const {
    return Plan.Head.contains(T.block()) && !Plan.contains(T.block());
  }

  /// Whether one lane may use an element of the leaf that another writes.
  [[nodiscard]] bool isSharedAmongLanes(uint32_t Leaf) const {
    const auto Own = to_vector(make_filter_range(Code.Touches, [&](const Touch &T) { return T.Leaf == Leaf; }));
    if (none_of(Own, std::mem_fn(&Touch::Writes)) || hasOnlyCommutingUpdates(Code, Leaf, D.Shared.Rules) ||
        all_of(Own, [&](const Touch &T) { return !Plan.Head.contains(T.block()) || (isAround(T) && T.Writes); }))
      return false;
    // A round always goes to the same lane, so all is well if each element always belongs to the same round.
    std::optional<Strides::Line> Common;
    for (const Touch &T : Own) {
      const auto *In = find_if(Plan.Loops, [&](const CountedLoop &Counted) { return Counted.L->contains(T.I); });
      if (In == Plan.Loops.end())
        return true;
      if (Own.size() == 1 && In->L->isOutermost())
        return false;
      if (!keepsToLine(T, *In->L, Common))
        return true;
    }
    return false;
  }

  /// Whether each round of the loop has an element of its own, on the same line as the touches before it.
  [[nodiscard]] bool keepsToLine(const Touch &T, const Loop &Spread, std::optional<Strides::Line> &Common) const {
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), Spread);
    if (!Along || T.Size == 0 || std::cmp_less(std::abs(Along->Stride.constant().value_or(0)), T.Size) ||
        (Common && (Common->Stride != Along->Stride || Common->Rest != Along->Rest)))
      return false;
    Common = Along;
    return isSameInEveryRound(Along->Rest, T);
  }

  [[nodiscard]] bool isSameInEveryRound(const Polynomial &Offset, const Touch &T) const {
    for (const Loop *L = Code.Flow.Loops.getLoopFor(T.block()); L; L = L->getParentLoop())
      if (const std::optional<Strides::Line> Along = Code.Offsets.along(Offset, *L);
          !Along || Along->Stride != Polynomial())
        return false;
    return true;
  }

  /// A phase leaves out the stores around the loops, and cannot wait for other blocks.
  [[nodiscard]] bool canRunInPhases() const {
    if (D.K.PartialBytes != 0 || !Rows.empty() ||
        any_of(Parts, [](const Part &P) { return P.IsNested || P.Folds.passesNans(); }))
      return false;
    return none_of(Code.Touches, [&](const Touch &T) {
      return T.Where == Memory::Written && isAround(T) && any_of(Code.Touches, [&](const Touch &Other) {
               if (Other.Leaf != T.Leaf || !Plan.Head.contains(Other.block()))
                 return false;
               return isAround(Other) ? T.Writes && !Other.Writes && Nest::mayPrecede(*T.I, *Other.I)
                                      : T.Writes || Other.Writes;
             });
    });
  }

  /// All loops have the same runs, so that a round with a given number always goes to the same lane.
  void chooseRuns() {
    for (const Part &P : Parts)
      Run = Run == 1 || P.Ahead.Run == 1 ? 1 : std::max(Run, P.Ahead.Run);
    Run = std::clamp(Run, 1U, Batch);
    if (constexpr unsigned MostSingle = 8; Run == 1)
      Batch = std::min(Batch, MostSingle);
    else if (Batch == UsualBatch && Run >= UsualBatch / 2 && Rows.empty())
      Batch *= 2; // Narrow elements need more rounds to have as many bytes in flight.
    for (const Part &P : Parts)
      for (const Fetch &F : concat<const Fetch>(P.Ahead.Stores, P.Ahead.Loads)) {
        const auto VariesWith = [&](uint32_t Dimension) { return variesWith(F.Load.Pointer, Dimension); };
        if (Run > 1 && !Leading && F.IsDense && any_of(D.Order, VariesWith) &&
            LeadingAddress.addHarmless(F.Load.Pointer, P.Counted.Round))
          Leading.emplace(F.Load, P.Counted.Round);
      }
  }

  /// The runs are aligned to the leading row's place in its array, which unlike its address is the same on every run.
  Value *findHead() {
    if (!Leading)
      return nullptr;
    const auto &[Row, Round] = *Leading;
    Slice::Copies AtStart = {{Round, ConstantInt::get(Round->getType(), 0)}};
    Value *Back = W.CreateSub(W.CreatePtrToInt(originOf(Row.Pointer, W), W.getInt32Ty()),
                              W.CreatePtrToInt(Slice::copy(Row.Pointer, LeadingAddress, AtStart, W), W.getInt32Ty()));
    return W.CreateURem(W.CreateUDiv(Back, W.getInt32(Row.Size)), W.getInt32(Run));
  }

  /// A loop whose rounds the runtime can check is counted in 32 bits.
  Type *countingType(Value *Last) {
    Value *Formula = D.Math.of(Last);
    if (Formula)
      D.IsLegal = D.Math.CreateAnd(D.IsLegal, D.Math.CreateICmpULT(Formula, D.Math.getInt64(INT32_MAX)));
    return Formula ? W.getInt32Ty() : Last->getType();
  }

  [[nodiscard]] Share shareOf(const Group &G, Value *Last) {
    return {.First = W.CreateAdd(W.CreateMul(G.Split, G.Lanes), G.Lane),
            .Stride = W.CreateMul(G.Lanes, G.Splits),
            .Last = Last,
            .Batch = Batch,
            .Run = Run,
            .Head = Head,
            .HasOneBatch = !Rows.empty()};
  }

  /// Gathers all that needs the analysis, which the changes will outdate.
  void prepare() {
    SmallDenseMap<uint32_t, bool> SharedLeaves;
    const auto IsShared = [&](const Touch &T) {
      return T.Where == Memory::Written && SharedLeaves.try_emplace(T.Leaf, isSharedAmongLanes(T.Leaf)).first->second;
    };
    constexpr unsigned ShortLoop = 48;
    unsigned RowWords = 0;
    for (const KeptRow &Row : Rows)
      RowWords += wordsIn(getLoadStoreType(Row.Accesses.front()));
    for (const CountedLoop &Counted : Plan.Loops) {
      const Part &P = Parts.emplace_back(Counted, Carried(Counted, D.Shared.Rules), Fetches(Code, Counted),
                                         any_of(Code.touchesIn(*Counted.L), IsShared), !Counted.L->isOutermost(),
                                         instructionsIn(*Counted.L) <= ShortLoop);
      const unsigned Words = std::max(RowWords, P.Ahead.words());
      Batch = batchFor(Words, instructionsIn(*Counted.L),
                       P.Ahead.Loads.empty() && P.Ahead.Stores.empty() ? std::min(Batch, 4U) : Batch);
    }
    chooseRuns();
    for (const Touch &T : Code.Touches) {
      if (isAround(T) && T.isEffect())
        Effects.emplace_back(T.I, IsShared(T));
      NeedsLastPhase |= T.isEffect() && !Plan.contains(T.block());
    }
    Tail = Code.entriesOfTail(Plan.Head);
    const bool IsNested = any_of(Plan.Loops, [](const CountedLoop &Counted) { return !Counted.L->isOutermost(); });
    const bool LoopsAroundEffects = any_of(Effects, [&](const auto &Effect) {
      return Effect.second && Code.Flow.Loops.getLoopFor(Effect.first->getParent());
    });
    // A barrier in a loop needs the whole warp to go round that loop together (see BarrierLoops.h), or to exit.
    // Under a reduction, the groups that have no index stay.
    Traits = {.HasBarriers = (Plan.KeepsInStep && D.K.PartialBytes == 0) || (!IsNested && !LoopsAroundEffects),
              .KeepsInStep = Plan.KeepsInStep,
              .MeetsOnce =
                  Parts.size() == 1 && !IsNested && none_of(Effects, [](const auto &Effect) { return Effect.second; }),
              .HasAnySize = !Rows.empty(),
              .MayFault = Code.hasChecks(),
              .HasSplits = canRunInPhases(),
              .Phases = static_cast<unsigned>(Parts.size()) + 1};
    NeedsLastPhase |= Traits.MayFault;
    for (Part &P : Parts) {
      P.MustGather |= P.IsNested && P.Folds.Phis.empty() && Traits.MayFault;
      if (P.Folds.passesNans())
        P.Serial = copyLoop(P.Counted);
      P.Count = countingType(P.Counted.Last);
      P.Folds.noteRounds(P.Count);
      P.FirstWord = std::exchange(PartialWords, PartialWords + P.Folds.words());
    }
  }

  /// A phase that has faulted leaves no results for the next one.
  void stopAfterFaults() {
    W.when(W.CreateICmpUGT(W.setting(abi::Setting::phase), W.getInt32(1)), [&] {
      static_assert(offsetof(abi::Status, faulted) == 0);
      LoadInst *HasFaulted = W.CreateLoad(W.getInt32Ty(), createMarker(W, Marker::Status, W.getPtrTy(), {}));
      HasFaulted->setAtomic(AtomicOrdering::Monotonic);
      W.when(W.CreateIsNotNull(HasFaulted), [&] { createMarker(W, Marker::Abandon, W.getVoidTy(), {}); });
    });
  }

  void rewrite(const Group &G) {
    // Opening a loop needs its blocks as they were, so all are opened before any block is split.
    std::deque<std::pair<OpenLoop, Instruction *>> Opened;
    for (const Part &P : Parts) {
      OpenLoop Loop(W, P.Counted, P.Folds.Phis);
      Opened.emplace_back(std::move(Loop), &*W.GetInsertPoint());
    }
    for (const auto &[Number, P, Open] : enumerate(Parts, Opened)) {
      W.SetInsertPoint(Open.second);
      spread(G, P, Open.first, Number + 1);
    }
    for (const auto &[I, MustGather] : Effects) {
      W.SetInsertPoint(I->getNextNode());
      if (MustGather)
        G.gather();
      W.when(IsLeader, [&] { I->moveBefore(W.GetInsertPoint()); });
      if (MustGather)
        G.gather();
    }
    // The rows go back to memory where the leader and the others meet again.
    W.SetInsertPoint(Done->getTerminator());
    for (KeptRow &Row : Rows)
      Row.writeBack(W, shareOf(G, W.CreateTrunc(recompute(Row.Lasts.front(), W), W.getInt32Ty())));
    for (BasicBlock *Block : make_filter_range(Tail, [&](BasicBlock *Some) { return Some != Done; })) {
      W.SetInsertPoint(Block->getFirstInsertionPt());
      W.leaveIf(W.CreateNot(IsLeader), Done);
    }
  }

  void spread(const Group &G, const Part &P, OpenLoop &Loop, unsigned Phase) {
    Value *Runs = W.CreateOr(W.CreateIsNull(G.Phase), W.CreateICmpEQ(G.Phase, W.getInt32(Phase)));
    Share Mine = shareOf(G, W.CreateTrunc(P.Counted.Last, P.Count));
    Mine.EndsWithBatch = P.IsShort;
    const auto Partial = [&](unsigned Word, Value *Split) {
      Value *Row = W.CreateAdd(W.times(G.Indices, P.FirstWord + Word), G.Number);
      return W.CreateGEP(W.getInt32Ty(), W.partials(), W.CreateAdd(W.CreateMul(Row, G.Splits), Split));
    };
    if (P.MustGather)
      G.gather();
    Loop.setState(P.Folds.startOfPart(W, Loop.Start, W.CreateAnd(W.CreateIsNull(Mine.First), Runs)));
    W.when(W.CreateAnd(Runs, W.CreateNot(G.IsSpare)), [&] { runInBatches(W, Loop, P.Ahead, Mine, Rows); });
    if (P.MustGather)
      G.gather();
    if (!Loop.Start.empty()) {
      W.when(W.CreateICmpUGT(G.Phase, W.getInt32(Phase)), [&] {
        W.loop(
            G.Lane, G.Splits, G.Lanes,
            [&](Value *Split) {
              Loop.setState(P.Folds.combine(W, Loop.state(), W.fromWords(Loop.Start, [&](unsigned Word) {
                return W.CreateLoad(W.getInt32Ty(), Partial(Word, Split));
              })));
            },
            /*Unrolls=*/1);
      });
      Loop.setState(G.combine(P.Folds, Loop.state(), P.Folds.startOfPart(W, Loop.Start, W.getFalse()), !P.IsNested));
    }
    if (Traits.HasSplits) {
      Value *Stops = W.CreateICmpULT(W.plus(G.Phase, -1), W.getInt32(Phase));
      W.when(W.CreateAnd({Stops, W.CreateIsNull(G.Lane), W.CreateNot(G.IsSpare)}), [&] {
        for (const auto &[Word, Bits] : enumerate(W.toWords(Loop.state())))
          W.CreateStore(Bits, Partial(Word, G.Split));
      });
      W.leaveIf(Stops, Done);
    }
    if (P.Serial)
      W.leaveIf(P.Folds.doubt(W, Loop.Start, Loop.state()), P.Serial);
    Loop.close();
  }

  Draft D;
  const Nest Code;
  const SpreadPlan Plan;
  Writer W;
  std::vector<KeptRow> Rows;
  std::deque<Part> Parts;
  /// What only the leader does between the loops, and whether other lanes use that memory.
  SmallVector<std::pair<Instruction *, bool>> Effects;
  SmallVector<BasicBlock *> Tail;
  GroupTraits Traits{};
  unsigned Batch = UsualBatch;
  unsigned Run = 0;
  std::optional<std::pair<Touch, Value *>> Leading; ///< The first dense access to an index's own row, and its round.
  Slice LeadingAddress;
  Value *Head = nullptr;
  unsigned PartialWords = 0;
  bool NeedsLastPhase = false;
  Value *IsLeader = nullptr; ///< Of its group, in the phase that finishes the index.
  BasicBlock *Done = nullptr;
};

} // namespace

void addSpread(Draft &D) {
  if (ControlFlow(*D.Body).Loops.empty())
    return;
  // A tiled loop has found its schedule, whatever keeps it from this one.
  Spreader Streaming(D, /*Explains=*/D.K.Forms.empty());
  if (!Streaming.applies())
    return;
  if (Draft Flat = D.copy(); collapseNests(Flat))
    if (Spreader Collapsed(Flat, /*Explains=*/false); Collapsed.applies()) {
      D.Shared.tell({Remark::Kind::Collapsed});
      Collapsed.addForm("collapsed");
    }
  if (Spreader Keeping(D, /*Explains=*/false); Keeping.keepRows())
    Keeping.addForm("kept");
  Streaming.addForm("spread");
}

} // namespace ferry
