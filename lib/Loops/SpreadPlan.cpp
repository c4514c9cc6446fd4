#include "Loops/SpreadPlan.h"

#include "Kernel/Divergence.h"
#include "Loops/Carried.h"
#include "Loops/Dependence.h"
#include "Loops/Order.h"
#include "Writes/Values.h"

#include "llvm/ADT/PostOrderIterator.h"

using namespace llvm;

namespace ferry {
namespace {

struct Choice {
  CountedLoop Counted;
  Value *IsLegal;
  Value *Rounds; ///< An estimate.
};

class LoopChooser {
public:
  LoopChooser(Draft &D, const Nest &Code) : D(D), Math(D.Math), Code(Code), Paths(*D.Body, Code.Flow) {}

  /// In a nest, the loop along which the accesses have the shorter strides is spread.
  SmallVector<Choice> chooseIn(Loop &L) {
    const size_t NotesBefore = Obstacles.size();
    SmallVector<Choice> Inner;
    for (Loop *Nested : L)
      append_range(Inner, chooseIn(*Nested));
    const std::optional<Choice> Own = consider(L);
    if (!Own)
      return Inner;
    StrideCost AlongInner(D);
    StrideCost AlongOwn(D);
    for (const Choice &Some : Inner)
      for (const Touch &T : Code.touchesIn(*Some.Counted.L)) {
        AlongInner.add(D, Code, T, *Some.Counted.L);
        AlongOwn.add(D, Code, T, L);
      }
    if (AlongInner.Known < AlongOwn.Known)
      return Inner;
    Obstacles.truncate(NotesBefore);
    return {*Own};
  }

  /// An estimate of a loop's rounds for a usual index, or null.
  Value *roundsOf(const CountedLoop &Counted) {
    const auto Middle = [&](unsigned Dimension) {
      return Math.CreateAdd(D.firstOf(Dimension), Math.CreateLShr(D.countOf(Dimension), 1));
    };
    if (Value *Last = Math.of(Counted.Last, Middle))
      return Math.CreateAdd(Last, Math.getInt64(1));
    // The indices probably divide an array among themselves, as the rows of a sparse matrix do, or each go through it.
    Value *Fewest = nullptr;
    for (const Touch &T : Code.touchesIn(*Counted.L)) {
      if (T.Leaf == abi::none || !Counted.L->isOutermost())
        continue;
      const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), *Counted.L);
      const int64_t Stride = Along ? Along->Stride.constant().value_or(0) : 0;
      if (Stride == 0)
        continue;
      Value *Sharing = variesWith(T.Pointer, D.Order.back()) ? D.indices() : Math.getInt64(1);
      Value *Each = Math.CreateUDiv(Math.fact(abi::ValueKind::part_size, T.Leaf),
                                    Math.CreateMul(Sharing, Math.getInt64(std::abs(Stride))));
      Fewest = Fewest ? Math.lesser(Fewest, Each) : Each;
    }
    return Fewest;
  }

  /// Adds up the instructions of one index in a loop, or in the whole body: those that are shared, and the others.
  std::pair<Value *, Value *> workIn(const Loop *L, ArrayRef<Choice> Chosen, Value *UsualRounds) {
    constexpr unsigned ForCombining = 32;
    uint64_t Own = 0;
    for (const BasicBlock &Block : *D.Body)
      if (Code.Flow.Loops.getLoopFor(&Block) == L && !Code.Flow.isDoomed(&Block))
        Own += Block.size();
    Value *Shared = Math.getInt64(0);
    Value *Repeated = Math.getInt64(Own);
    for (Loop *Nested : L ? L->getSubLoops() : Code.Flow.Loops.getTopLevelLoops()) {
      const std::optional<CountedLoop> Counted = CountedLoop::of(*Nested);
      const auto *Spread = find_if(Chosen, [&](const Choice &Some) { return Some.Counted.L == Nested; });
      Value *Rounds = Counted ? roundsOf(*Counted) : nullptr;
      auto [InShared, InRepeated] = workIn(Nested, Chosen, UsualRounds);
      InShared = Math.CreateMul(InShared, Rounds ? Rounds : UsualRounds);
      InRepeated = Math.CreateMul(InRepeated, Rounds ? Rounds : UsualRounds);
      if (Spread != Chosen.end())
        InShared = std::exchange(InRepeated, Math.getInt64(ForCombining));
      Shared = Math.CreateAdd(Shared, InShared);
      Repeated = Math.CreateAdd(Repeated, InRepeated);
    }
    return {Shared, Repeated};
  }

  SmallVector<std::pair<LoopNote, const Loop *>> Obstacles;
  Draft &D;
  FormulaWriter &Math;
  const Nest &Code;
  const Divergence Paths;

private:
  std::optional<Choice> consider(Loop &L) {
    const auto Refuse = [&](LoopNote Why) {
      Obstacles.emplace_back(Why, &L);
      return std::nullopt;
    };
    const std::optional<CountedLoop> Counted = CountedLoop::of(L);
    const bool RetriesAtomic =
        L.isInnermost() && any_of(Code.touchesIn(L), [](const Touch &T) { return isa<AtomicCmpXchgInst>(T.I); });
    if (!Counted) // A loop that retries an update is mostly Ferry's own.
      return RetriesAtomic ? std::nullopt : Refuse({Remark::Kind::Uncounted});
    if (Counted->isShorterThan(FewestRounds))
      return std::nullopt;
    const Carried Folds(*Counted, D.Shared.Rules);
    if (Folds.Obstacle)
      return Refuse(*Folds.Obstacle);
    const Independence Verdict = areRoundsIndependent(D, Code, *Counted);
    if (Verdict.Obstacle)
      return Refuse(*Verdict.Obstacle);
    // After a NaN the loop runs again, so it must do nothing else.
    if (Folds.passesNans() && any_of(Code.touchesIn(L), [](const Touch &T) { return T.Where != Memory::Fixed; }))
      return Refuse({Remark::Kind::CarriesValue});
    // A reduction breaks ties by the index's place, which is the same for all lanes.
    if (hasMarker(*D.Body, Marker::Place) &&
        any_of(Code.touchesIn(L), [](const Touch &T) { return T.Where == Memory::Reduction; }))
      return Refuse({Remark::Kind::OrderedEffect});
    Value *Rounds = roundsOf(*Counted);
    if (!Rounds)
      return Refuse({Remark::Kind::Uncounted});
    if (isSeldomReached(*Counted))
      Rounds = Math.lesser(Rounds, Math.CreateUDiv(D.bytesTouchedBy(L, Code), D.indices()));
    return Choice{.Counted = *Counted, .IsLegal = Verdict.Holds, .Rounds = Rounds};
  }

  /// Whether something other than an empty range may keep most indices from the loop.
  [[nodiscard]] bool isSeldomReached(const CountedLoop &Counted) const {
    const BasicBlock *Before = Counted.L->getLoopPreheader();
    const BasicBlock *Guard = Before->getSinglePredecessor();
    if (Guard && !isUniform(Counted.Last) && isa<ICmpInst>(Guard->getTerminator()->getOperand(0)))
      Before = Guard;
    return Paths.branchBefore(Before) != nullptr;
  }
};

} // namespace

SpreadPlan::SpreadPlan(Draft &D, const Nest &Code, bool Explains) : IsLegal(D.Math.getTrue()), Math(D.Math) {
  LoopChooser Chooser(D, Code);
  SmallVector<Choice> Chosen;
  for (Loop *L : Code.Flow.Loops)
    append_range(Chosen, Chooser.chooseIn(*L));
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(D.Body))
    for (const Choice &Some : Chosen)
      if (Some.Counted.L->getHeader() == Block)
        Loops.push_back(Some.Counted);
  Head = Nest::leadingTo(Loops);

  // All lanes repeat the code around the loops, so it must do the same in each.
  if (any_of(Code.Touches, [&](const Touch &T) {
        return Head.contains(T.block()) && !contains(T.block()) &&
               ((T.I->isAtomic() && !T.I->use_empty()) || T.I->isVolatile());
      })) {
    for (const CountedLoop &Counted : std::exchange(Loops, {}))
      Chooser.Obstacles.emplace_back(LoopNote{Remark::Kind::OrderedEffect}, Counted.L);
  }
  if (Explains) {
    for (const auto &[Why, L] : Chooser.Obstacles)
      D.Shared.tell(Why, L);
    for (const Choice &Some : Chosen)
      if (!Loops.empty())
        D.Shared.tellSchedule(Remark::Kind::Spread, Some.Counted.L, Some.IsLegal);
  }

  StrideCost AlongRounds(D);
  StrideCost AlongIndices(D);
  Rounds = Math.getInt64(0);
  for (const Choice &Some : Chosen) {
    IsLegal = Math.CreateAnd(IsLegal, Some.IsLegal);
    Rounds = Math.greater(Rounds, Some.Rounds);
    KeepsInStep &= !Chooser.Paths.branchBefore(Some.Counted.L->getLoopPreheader());
    for (const Touch &T : Code.touchesIn(*Some.Counted.L)) {
      AlongRounds.add(D, Code, T, *Some.Counted.L);
      AlongIndices.add(D, Code, T, D.orderInARow().back());
    }
  }
  for (const Touch &T : Code.Touches)
    KeepsInStep &=
        !T.Writes || !Head.contains(T.block()) || contains(T.block()) || !Chooser.Paths.branchBefore(T.block());
  CostAlongRounds = AlongRounds.Formula;
  CostAlongIndices = AlongIndices.Formula;
  std::tie(SharedWork, RepeatedWork) = Chooser.workIn(nullptr, Chosen, Rounds);
}

void SpreadPlan::describe(Form &Into) const {
  abi::Schedule &Record = Into.Record;
  Record.rounds = Math.store(Rounds, Into);
  Record.cost_along_rounds = Math.store(CostAlongRounds, Into);
  Record.cost_along_indices = Math.store(CostAlongIndices, Into);
  Record.shared_work = Math.store(SharedWork, Into);
  Record.repeated_work = Math.store(RepeatedWork, Into);
}

} // namespace ferry
