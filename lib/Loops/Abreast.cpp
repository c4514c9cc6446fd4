#include "Loops/Abreast.h"

#include "Kernel/Divergence.h"
#include "Loops/Order.h"
#include "Loops/Pieces.h"
#include "Writes/Values.h"

using namespace llvm;

namespace ferry {

/// Returns the loop if it pays to move the fastest index inside it.
static std::optional<CountedLoop> findLoopToCross(const Draft &D, const Nest &Code) {
  const std::optional<CountedLoop> Counted = findLoopToCut(D, Code);
  if (!Counted || !Counted->L->isInnermost() || Code.hasChecks() ||
      Divergence(*D.Body, Code.Flow).branchBefore(Counted->L->getLoopPreheader()))
    return std::nullopt;
  StrideCost AlongRounds(D);
  StrideCost AlongIndices(D);
  for (const Touch &T : Code.touchesIn(*Counted->L)) {
    AlongRounds.add(D, Code, T, *Counted->L);
    AlongIndices.add(D, Code, T, D.Order.back());
  }
  constexpr unsigned Clearly = 64;
  return AlongIndices.Known + Clearly < AlongRounds.Known ? Counted : std::nullopt;
}

bool addAbreast(Draft &Original) {
  if (!findLoopToCross(Original, Nest(Original.K, *Original.Body)))
    return false;
  Draft D = Original.copy();
  const Nest Code(D.K, *D.Body);
  const CountedLoop Counted =
      *findLoopToCut(D, Code); // NOLINT(bugprone-unchecked-optional-access): as in the original.
  D.Shared.tell({Remark::Kind::Abreast}, Counted.L);
  const unsigned Height = D.rank() > 1 ? 8 : 1;
  constexpr unsigned Width = 128;
  const Pieces Cut(D, Code, Counted, {}, Height * Width, /*UsesExtremeInstructions=*/false);

  const NewBody Driver(D);
  Writer W(D.K, *Driver.Return);
  const ArrayRef<uint32_t> Outer = ArrayRef(D.Order).drop_back(std::min(D.rank(), 2U));
  Value *Record = Cut.createRecord(W);
  Value *Columns = W.countOf(D.Order.back());
  Value *Rows = D.rank() > 1 ? W.countOf(D.Order[D.rank() - 2]) : W.getInt32(1);
  Value *Across = W.pieces(Columns, W.getInt32(Width));
  Value *Down = W.pieces(Rows, W.getInt32(Height));
  const auto RunTile = [&](Value *Tile) {
    Value *Left = W.times(W.CreateURem(Tile, Across), Width);
    Value *Top = W.times(W.CreateURem(W.CreateUDiv(Tile, Across), Down), Height);
    W.goTo(Outer, W.CreateUDiv(Tile, W.CreateMul(Across, Down)));
    const auto ForEachIndex = [&](function_ref<void(Pieces::Seat)> Work, unsigned Unrolls = 1) {
      W.loop(
          W.lesser(W.CreateSub(Rows, Top), W.getInt32(Height)),
          [&](Value *Row) {
            if (D.rank() > 1)
              W.goTo(D.Order[D.rank() - 2], W.CreateNUWAdd(Top, Row));
            W.loop(
                W.lesser(W.CreateSub(Columns, Left), W.getInt32(Width)),
                [&](Value *Column) {
                  W.goTo(D.Order.back(), W.CreateNUWAdd(Left, Column));
                  Work({Record, W.CreateNUWAdd(W.times(Row, Width), Column)});
                },
                Unrolls);
          },
          /*Unrolls=*/1);
    };
    AllocaInst *Reached = W.variable(W.getFalse());
    ForEachIndex([&](Pieces::Seat At) { W.CreateStore(Cut.before(W, At), Reached); });
    W.when(W.get(Reached), [&] {
      W.loop(
          W.plus(W.CreateTrunc(recompute(Counted.Last, W), W.getInt32Ty()), 1),
          [&](Value *Round) { ForEachIndex([&](Pieces::Seat At) { Cut.round(W, At, Round); }, /*Unrolls=*/0); },
          /*Unrolls=*/1);
    });
    ForEachIndex([&](Pieces::Seat At) { Cut.after(W, At); });
  };
  W.loop(W.grid(detail::GridFact::block), W.CreateMul(W.CreateMul(Across, Down), W.countOf(Outer)),
         W.grid(detail::GridFact::blocks), RunTile);

  FormulaWriter &Math = D.Math;
  Value *Most = Math.getInt64(INT32_MAX);
  constexpr unsigned FewestColumns = 8;
  D.IsLegal = Math.CreateAnd(
      {D.IsLegal, Math.CreateICmpULT(Math.of(Counted.Last), Most), Math.CreateICmpULE(D.indices(), Most)});
  D.Pays = Math.CreateICmpUGE(D.countOf(D.Order.back()), Math.getInt64(FewestColumns));
  D.addForm("abreast", abi::Mapping::task_loop);
  return true;
}

bool letSumsVectorise(Draft &D) {
  const ControlFlow Flow(*D.Body);
  bool HasChanged = false;
  for (Loop *L : Flow.Loops.getLoopsInPreorder()) {
    const std::optional<CountedLoop> Counted = L->isInnermost() ? CountedLoop::of(*L) : std::nullopt;
    if (!Counted || !L->getExitingBlock()) // The vectoriser takes no loop with a check.
      continue;
    Carried Folds(*Counted, D.Shared.Rules);
    if (Folds.Obstacle) {
      D.Shared.tell(*Folds.Obstacle, L);
    } else if (Folds.allowReassociation()) {
      D.Shared.tell({Remark::Kind::Vectorised}, L);
      HasChanged = true;
    }
  }
  return HasChanged;
}

} // namespace ferry
