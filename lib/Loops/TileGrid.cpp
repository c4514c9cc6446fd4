#include "Loops/TileGrid.h"

#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

TileGrid::TileGrid(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands, Size Tile)
    : D(D), Operands(Operands), Last(Counted.Last), Words(Carried(Counted, D.Shared.Rules).words()),
      MayReorder(!Carried(Counted, D.Shared.Rules).Obstacle),
      Cut(D, Code, Counted, Operands.Loads, 1, /*UsesExtremeInstructions=*/true), Driver(D), W(D.K, *Driver.Return),
      Tile(Tile) {
  if (Operands.DownDimension) {
    erase(D.Order, *Operands.DownDimension);
    D.Order.insert(D.Order.end() - 1, *Operands.DownDimension);
  }
}

Form &TileGrid::addForm(StringRef Name, Writer::Code RunTile) {
  HasSplits = MayReorder && Words != 0 && Cut.Folds.foldsInOrder();
  Splits = HasSplits ? W.setting(abi::Setting::splits) : W.getInt32(1);
  Thread = W.CreateURem(W.grid(detail::GridFact::thread), W.getInt32(Tile.Threads));
  const auto Run = [&] {
    findTile();
    RunTile();
  };
  if (HasSplits)
    W.when(W.CreateICmpEQ(W.setting(abi::Setting::phase), W.getInt32(2)), [&] { finishSplits(); }, Run);
  else
    Run();

  Form &Made = D.addForm(Name, abi::Mapping::grid_tiles);
  Made.Record.rounds = D.Math.store(D.Math.CreateAdd(D.Math.of(Last), D.Math.getInt64(1)), Made);
  Made.Record.threads = Tile.Threads;
  Made.Record.resident_blocks = Tile.Resident;
  Made.Record.batch = Tile.Depth;
  Made.Record.tile.assign(Tile.Sides.begin() + (Operands.DownDimension ? Down : Across), Tile.Sides.end());
  if (HasSplits) {
    Made.Record.phases = 2;
    Made.Record.needs_last_phase = true;
    Made.Record.partial_words = Words;
  }
  return Made;
}

void TileGrid::goTo(unsigned Which, Value *Along) {
  if (Which == Across || Operands.DownDimension)
    W.goTo(D.Order[D.rank() - 2 + Which], Along);
}

void TileGrid::findTile() {
  std::array<Value *, 2> Tiles{};
  for (const unsigned Which : {Across, Down}) {
    Count[Which] = Which == Across || Operands.DownDimension ? W.countOf(D.Order[D.rank() - 2 + Which]) : W.getInt32(1);
    Tiles[Which] = W.pieces(Count[Which], W.getInt32(Tile.Sides[Which]));
  }
  Value *InPlane = W.CreateMul(Tiles[Down], Tiles[Across]);
  Value *Number = W.CreateURem(W.grid(detail::GridFact::block), InPlane);
  Value *InBand = W.CreateURem(Number, W.times(Tiles[Across], Tile.Band));
  Value *Top = W.times(W.CreateUDiv(Number, W.times(Tiles[Across], Tile.Band)), Tile.Band);
  Value *Height = Tile.Band == 1 ? W.getInt32(1) : W.lesser(W.CreateSub(Tiles[Down], Top), W.getInt32(Tile.Band));
  Corner = {W.times(W.CreateAdd(Top, W.CreateURem(InBand, Height)), Tile.Sides[Down]),
            W.times(W.CreateUDiv(InBand, Height), Tile.Sides[Across])};

  Value *Plane = W.CreateUDiv(W.grid(detail::GridFact::block), InPlane);
  const ArrayRef<uint32_t> Others = ArrayRef(D.Order).drop_back(Operands.DownDimension ? 2 : 1);
  Outer = W.CreateURem(Plane, W.countOf(Others));
  Split = HasSplits ? W.CreateUDiv(Plane, W.countOf(Others)) : W.getInt32(0);
  W.goTo(Others, Outer);
}

std::pair<Value *, Value *> TileGrid::ownRounds() {
  Value *Rounds = W.plus(W.CreateTrunc(recompute(Last, W), W.getInt32Ty()), 1);
  Value *Each = W.times(W.pieces(W.pieces(Rounds, W.getInt32(Tile.Depth)), Splits), Tile.Depth);
  Value *First = W.CreateMul(Split, Each);
  return {First, W.lesser(W.CreateSub(Rounds, First), Each)};
}

Value *TileGrid::start(Pieces::Seat At) {
  Value *Reached = Cut.before(W, At);
  if (HasSplits)
    Cut.setState(W, At, Cut.Folds.startOfPart(W, Cut.state(W, At), W.CreateIsNull(Split)));
  return Reached;
}

void TileGrid::finish(Pieces::Seat At, std::array<Value *, 2> Along) {
  const auto End = [&] { Cut.after(W, At); };
  const auto Leave = [&] {
    Value *Line = W.CreateAdd(W.CreateMul(Outer, Count[Down]), Along[Down]);
    for (const auto &[Word, Bits] : enumerate(W.toWords(Cut.state(W, At))))
      W.CreateStore(Bits, partial(Split, Word, W.CreateAdd(W.CreateMul(Line, Count[Across]), Along[Across])));
  };
  HasSplits ? W.when(W.CreateICmpEQ(Splits, W.getInt32(1)), End, Leave) : End();
}

Value *TileGrid::partial(Value *OfSplit, unsigned Word, Value *Number) {
  Value *Plane = W.plus(W.times(OfSplit, Words), static_cast<int>(Word));
  return W.CreateGEP(W.getInt32Ty(), W.partials(), W.CreateAdd(W.CreateMul(Plane, W.countOf(D.Order)), Number));
}

/// In the last phase, each thread combines the splits of one index.
void TileGrid::finishSplits() {
  Value *Number = W.CreateAdd(W.times(W.grid(detail::GridFact::block), Tile.Threads), Thread);
  W.when(W.CreateICmpULT(Number, W.countOf(D.Order)), [&] {
    const Pieces::Seat At{Cut.createRecord(W), W.getInt32(0)};
    const auto StateOf = [&](Value *OfSplit) {
      return W.fromWords(Cut.state(W, At),
                         [&](unsigned Word) { return W.CreateLoad(W.getInt32Ty(), partial(OfSplit, Word, Number)); });
    };
    Cut.setState(W, At, StateOf(W.getInt32(0)));
    W.loop(
        W.getInt32(1), Splits, W.getInt32(1),
        [&](Value *Later) { Cut.setState(W, At, Cut.Folds.combine(W, Cut.state(W, At), StateOf(Later))); },
        /*Unrolls=*/8);
    W.goTo(D.Order, Number);
    Cut.after(W, At);
  });
}

} // namespace ferry
