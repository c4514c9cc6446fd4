#include "Loops/Tile.h"

#include "Loops/Product.h"
#include "Loops/TileGrid.h"
#include "Memory/SharedMemory.h"

using namespace llvm;

namespace ferry {
namespace {

struct TileShape {
  std::array<unsigned, 2> Threads; ///< Down and across.
  std::array<unsigned, 2> Each;    ///< The rows and the columns of one thread.
  unsigned Depth;                  ///< The rounds in a panel.
  unsigned Unrolls;
  unsigned Resident = 2;      ///< How many blocks a multiprocessor should have registers for.
  unsigned FewestColumns = 0; ///< If it is not 0, the kernel has a narrower shape for launches with fewer.

  [[nodiscard]] unsigned side(unsigned Which) const { return Threads[Which] * Each[Which]; }
  [[nodiscard]] unsigned threads() const { return Threads[0] * Threads[1]; }
};

class Tiler : TileGrid {
public:
  Tiler(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands, TileShape Shape)
      : TileGrid(D, Code, Counted, Operands,
                 {.Sides = {Shape.side(Down), Shape.side(Across)},
                  .Threads = Shape.threads(),
                  .Depth = Shape.Depth,
                  .Resident = Shape.Resident}),
        Shape(Shape) {
    unsigned Largest = 1;
    for (const Fetch &F : Operands.Loads)
      Largest = std::max<unsigned>(Largest, F.Load.Size);
    for (const unsigned Which : {Down, Across})
      Together[Which] = Operands.DownDimension ? std::min({Shape.Each[Which], 16 / Largest, 4U}) : 1;
  }

  void addForm() {
    TileGrid::addForm(Shape.FewestColumns != 0 ? "broad" : "tiled", [&] { runTile(); });
  }

private:
  /// The place in a panel of one of the thread's rows or columns. Those that it reads together are neighbours.
  Value *positionOf(unsigned Which, Value *Number) {
    Value *Group = W.CreateUDiv(Number, W.getInt32(Together[Which]));
    Value *First = W.times(W.CreateAdd(W.times(Group, Shape.Threads[Which]), Seat[Which]), Together[Which]);
    return W.CreateAdd(First, W.CreateURem(Number, W.getInt32(Together[Which])));
  }

  /// How far along its dimension a position lies. Columns are dealt out so that neighbouring threads get neighbours.
  Value *along(unsigned Which, Value *Position) {
    if (const unsigned Run = Together[Which]; Which == Across && Run > 1) {
      Value *Low = W.CreateOr(W.times(W.CreateURem(Position, W.getInt32(Run)), WarpAcross),
                              W.CreateURem(W.CreateUDiv(Position, W.getInt32(Run)), W.getInt32(WarpAcross)));
      Position = W.CreateOr(W.CreateAnd(Position, ~((Run * WarpAcross) - 1)), Low);
    }
    return W.CreateAdd(Corner[Which], Position);
  }

  /// A position past the edge stands for the last index, and its results are dropped.
  Value *withinEdge(unsigned Which, Value *Position) {
    return W.lesser(along(Which, Position), W.plus(Count[Which], -1));
  }

  void forEachIndex(function_ref<void(unsigned, unsigned, Pieces::Seat)> Work, bool IsInside = false) {
    std::array<Writer::Values, 2> Along;
    for (const unsigned Which : {Down, Across})
      for (const unsigned Number : seq(Shape.Each[Which])) {
        Value *Position = positionOf(Which, W.getInt32(Number));
        Along[Which].push_back(IsInside ? along(Which, Position) : withinEdge(Which, Position));
      }
    for (const unsigned Row : seq(Shape.Each[Down])) {
      goTo(Down, Along[Down][Row]);
      for (const unsigned Column : seq(Shape.Each[Across])) {
        goTo(Across, Along[Across][Column]);
        Work(Row, Column, seatOf(Row, Column));
      }
    }
  }

  Pieces::Seat seatOf(unsigned Row, unsigned Column) {
    return {Records[(Row * Shape.Each[Across]) + Column], W.getInt32(0)};
  }

  /// A warp is 4 threads down and 8 across, so that it reads little of either panel.
  void findSeat() {
    Seat = {W.getInt32(0), Thread};
    if (Operands.DownDimension) {
      Value *Warp = W.CreateUDiv(Thread, W.getInt32(WarpDown * WarpAcross));
      Value *Warps = W.getInt32(Shape.Threads[Across] / WarpAcross);
      Seat = {W.CreateOr(W.times(W.CreateUDiv(Warp, Warps), WarpDown),
                         W.CreateURem(W.CreateUDiv(Thread, W.getInt32(WarpAcross)), W.getInt32(WarpDown))),
              W.CreateOr(W.times(W.CreateURem(Warp, Warps), WarpAcross), W.CreateURem(Thread, W.getInt32(WarpAcross)))};
    }
  }

  /// Whether a condition holds in some thread of the block. A triangle leaves half of the tiles without work.
  Value *holdsAnywhere(Value *Condition) {
    GlobalVariable *Flag = createSharedMemory(W.module(), sizeof(uint32_t));
    W.when(W.CreateIsNull(Thread), [&] { W.CreateStore(W.getInt32(0), Flag); });
    W.barrier();
    W.when(Condition, [&] { W.CreateStore(W.getInt32(1), Flag)->setAtomic(AtomicOrdering::Monotonic); });
    W.barrier();
    return W.CreateIsNotNull(W.CreateLoad(W.getInt32Ty(), Flag));
  }

  void runTile() {
    findSeat();
    for (unsigned Number = 0; Number < Shape.Each[Down] * Shape.Each[Across]; ++Number)
      Records.push_back(Cut.createRecord(W));
    Writer::Values Reached;
    forEachIndex([&](unsigned, unsigned, Pieces::Seat At) { Reached.push_back(start(At)); });
    const auto [First, Rounds] = ownRounds();
    W.when(Operands.IsReachedByAll ? Reached.back() : holdsAnywhere(W.CreateOr(Reached)),
           [&] { runRounds(First, Rounds); });

    constexpr unsigned ShortEnding = 24;
    if (!Operands.DownDimension || Cut.sizeOfAfter() > ShortEnding)
      return finishTile();
    const auto Fits = [&](unsigned Which) {
      return W.CreateICmpULE(W.plus(Corner[Which], static_cast<int>(Shape.side(Which))), Count[Which]);
    };
    W.when(
        W.CreateAnd({Fits(Down), Fits(Across), W.CreateICmpEQ(Splits, W.getInt32(1))}),
        [&] { forEachIndex([&](unsigned, unsigned, Pieces::Seat At) { Cut.after(W, At); }, /*IsInside=*/true); },
        [&] { finishTile(); });
  }

  /// Loads the thread's part of all panels, from that round on. `LastRound`, if given, stands in for any later one.
  Writer::Values fetch(ArrayRef<Panel> Panels, Value *From, Value *LastRound = nullptr) {
    Writer::Values All;
    for (const auto &[Own, F, Side] : zip(Panels, Operands.Loads, Operands.Sides))
      for (const auto &[Position, InPanel] : Own.partOf(Thread)) {
        if (Side != Neither)
          goTo(Side, withinEdge(Side, Position));
        Value *Round = W.CreateNUWAdd(From, InPanel);
        Round = W.CreateZExt(LastRound ? W.lesser(Round, LastRound) : Round, Last->getType());
        All.push_back(F.load(W, Operands.Addresses, {{Cut.RoundNumber, Round}}));
      }
    return All;
  }

  void runRounds(Value *First, Value *Rounds) {
    SmallVector<Panel> Panels;
    for (const auto &[F, Side, RunsAlongRounds] : zip(Operands.Loads, Operands.Sides, Operands.RunAlongRounds))
      Panels.emplace_back(W, F.Load.I->getType(), Side == Neither ? 1 : Shape.side(Side), Shape.Depth, Shape.threads(),
                          RunsAlongRounds);
    const auto Fill = [&](Value *Step, ArrayRef<Value *> Fetched) {
      for (const Panel &Own : Panels)
        Fetched = Own.store(Thread, W.CreateAnd(Step, 1), Fetched);
      W.barrier();
    };
    const auto Work = [&](Value *Step, Value *From, Value *Begin, Value *End, unsigned Unrolls) {
      const auto RunOne = [&](Value *InPanel) {
        runRound(Panels, W.CreateAnd(Step, 1), InPanel, W.CreateAdd(From, InPanel));
      };
      W.loop(Begin, End, W.getInt32(1), RunOne, Unrolls);
    };
    Value *Zero = W.getInt32(0);
    Value *Depth = W.getInt32(Shape.Depth);
    Value *End = W.CreateAdd(First, Rounds);
    Fill(Zero, fetch(Panels, First, W.plus(End, -1)));

    // The loads for the next panels are in flight while the thread works on the present ones. So that they need no
    // test, the last panels end with the last round, and repeat some of those before.
    Value *Steps = W.CreateUDiv(Rounds, Depth);
    Value *LastStart = W.CreateSub(End, W.lesser(Depth, Rounds));
    const auto RunStep = [&](Value *Step) {
      Value *From = W.CreateAdd(First, W.CreateMul(Step, Depth));
      const Writer::Values Fetched = fetch(Panels, W.lesser(W.CreateAdd(From, Depth), LastStart));
      Work(Step, From, Zero, Depth, Shape.Unrolls);
      Fill(W.plus(Step, 1), Fetched);
    };
    W.loop(Steps, RunStep, /*Unrolls=*/1);
    Value *InLast = W.CreateSub(End, LastStart);
    Work(Steps, LastStart, W.CreateSub(InLast, W.CreateURem(Rounds, Depth)), InLast, 1);
  }

  void runRound(ArrayRef<Panel> Panels, Value *Half, Value *InPanel, Value *Round) {
    SmallVector<Writer::Values> Read;
    for (const auto &[Own, Side] : zip(Panels, Operands.Sides)) {
      Writer::Values &Mine = Read.emplace_back();
      if (Side == Neither)
        Mine = Own.read(Half, InPanel, W.getInt32(0), 1);
      else
        for (unsigned Number = 0; Number < Shape.Each[Side]; Number += Together[Side])
          append_range(Mine, Own.read(Half, InPanel, positionOf(Side, W.getInt32(Number)), Together[Side]));
    }
    forEachIndex([&](unsigned Row, unsigned Column, Pieces::Seat At) {
      Writer::Values Values;
      for (const auto &[Mine, Side] : zip(Read, Operands.Sides))
        Values.push_back(Mine[std::array{Row, Column, 0U}[Side]]);
      Cut.round(W, At, Round, Values);
    });
  }

  /// To keep the code short, this is a loop over the thread's rows. Each round moves the states up by one row.
  void finishTile() {
    const auto FinishRow = [&](Value *Row) {
      Value *Position = positionOf(Down, Row);
      goTo(Down, withinEdge(Down, Position));
      for (const unsigned Column : seq(Shape.Each[Across])) {
        const std::array Along = {along(Down, Position), along(Across, positionOf(Across, W.getInt32(Column)))};
        W.when(W.CreateAnd(W.CreateICmpULT(Along[Down], Count[Down]), W.CreateICmpULT(Along[Across], Count[Across])),
               [&] {
                 W.goTo(D.Order.back(), Along[Across]);
                 finish(seatOf(0, Column), Along);
               });
        for (const unsigned Lower : seq(1U, Shape.Each[Down]))
          Cut.setState(W, seatOf(Lower - 1, Column), Cut.state(W, seatOf(Lower, Column)));
      }
    };
    W.loop(W.getInt32(Shape.Each[Down]), FinishRow, /*Unrolls=*/1);
  }

  static constexpr unsigned WarpDown = 4, WarpAcross = 8;

  const TileShape Shape;
  std::array<unsigned, 2> Together{}; ///< How many rows or columns a thread reads with one instruction.
  std::array<Value *, 2> Seat{};
  SmallVector<Value *> Records;
};

} // namespace

/// A condition in the loop keeps LLVM from moving out of it a load that is the same in each round.
static void loadInvariantsAhead(Draft &D) {
  const Nest Code(D.K, *D.Body);
  const Loop &L = **Code.Flow.Loops.begin();
  SmallVector<Fetch> Invariants;
  for (const Touch &T : Code.touchesIn(L))
    if (isFetchable(T, Code, L) && L.isLoopInvariant(T.Pointer))
      Invariants.push_back({.Load = T, .IsGuarded = true});
  Writer W(D.K, *L.getLoopPreheader()->getTerminator());
  for (const Fetch &F : Invariants) {
    F.Load.I->replaceAllUsesWith(F.load(W, Slice(), Slice::Copies()));
    F.Load.I->eraseFromParent();
  }
}

/// A thread's indices must fit its registers, and their rounds must not make the code too long. Small blocks suit small
/// and narrow launches, and lose only a few percent on large ones.
static SmallVector<TileShape, 2> shapesFor(const SharedOperands &Operands, const CountedLoop &Counted, unsigned Words) {
  unsigned Work = 0;
  for (BasicBlock *Block : Counted.L->blocks())
    Work += count_if(
        *Block, [&](Instruction &I) { return !isa<PHINode, LoadInst>(I) && !Operands.Addresses.Steps.contains(&I); });
  Work -= std::min(Work - 1, 3U); // The count, its test and the branch.
  unsigned Bytes = 0;
  for (const Fetch &F : Operands.Loads)
    Bytes += F.Load.Size;
  constexpr unsigned MostWork = 256;
  constexpr unsigned MostWords = 16;
  constexpr unsigned MostBytes = 32;
  if (Work > MostWork || Words > MostWords || (Operands.DownDimension && Bytes > MostBytes))
    return {};
  if (!Operands.DownDimension)
    return {{.Threads = {1, 256},
             .Each = {1, Work <= 12 ? 2U : 1U},
             .Depth = Bytes <= MostBytes ? 256U : 128U,
             .Unrolls = Work <= 48 ? 8U : 1U}};
  if (Work > 48 || Words > 4)
    return {{.Threads = {16, 16}, .Each = {2, 2}, .Depth = 8, .Unrolls = 1}};
  if (Work > 6 || Words > 2 || Bytes > 16)
    return {{.Threads = {16, 16}, .Each = {4, 4}, .Depth = 8, .Unrolls = 1}};
  if (Words == 2 && Counted.carried().size() == 1) // Such arithmetic is slow enough to need little unrolling.
    return {{.Threads = {8, 8}, .Each = {8, 8}, .Depth = 8, .Unrolls = 2, .Resident = 4, .FewestColumns = 128},
            {.Threads = {8, 8}, .Each = {8, 4}, .Depth = 8, .Unrolls = 2, .Resident = 6}};
  return {{.Threads = {8, 8}, .Each = {8, Words == 1 ? 8U : 4U}, .Depth = 8, .Unrolls = 8, .Resident = 6}};
}

/// Adds the form for the shape of that number, if the loop can be tiled. Returns whether another shape follows.
static bool addTile(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands,
                    size_t Number) {
  constexpr unsigned FewestInOneRow = 64;
  const auto Shapes = shapesFor(Operands, Counted, Carried(Counted, D.Shared.Rules).words());
  if (Shapes.empty() || (!Operands.DownDimension && Counted.isShorterThan(FewestInOneRow)))
    return false;
  const auto Require = [&](Value *Formula, unsigned Least) {
    D.Pays = D.Math.CreateAnd(D.Pays, D.Math.CreateICmpUGE(Formula, D.Math.getInt64(Least)));
  };
  Require(D.countOf(D.Order.back()), Shapes[Number].FewestColumns);
  if (!Operands.DownDimension)
    Require(D.Math.of(Counted.Last), FewestInOneRow - 1);
  D.Shared.tell({Remark::Kind::Tiled}, Counted.L);
  Tiler(D, Code, Counted, Operands, Shapes[Number]).addForm();
  return Number + 1 < Shapes.size();
}

void addTiles(Draft &Original) {
  if (!findLoopToCut(Original, Nest(Original.K, *Original.Body)))
    return;
  for (const auto Add : {addProduct, addTile})
    for (size_t Number = 0;; ++Number) { // Each form uses up a copy.
      Draft D = Original.copy();
      loadInvariantsAhead(D);
      const Nest Code(D.K, *D.Body);
      const std::optional<CountedLoop> Counted = findLoopToCut(D, Code);
      const std::optional<SharedOperands> Operands = Counted ? SharedOperands::find(D, Code, *Counted) : std::nullopt;
      if (!Counted || !Operands)
        return;
      if (!Add(D, Code, *Counted, *Operands, Number))
        break;
    }
}

} // namespace ferry
