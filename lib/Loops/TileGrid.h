// What the forms have in common whose blocks each take a tile of indices through a loop: which tile a block has, and
// how several blocks share its rounds.
#pragma once

#include "Loops/Operands.h"
#include "Loops/Pieces.h"

namespace ferry {

class TileGrid {
public:
  using enum SharedOperands::Side;

  struct Size {
    std::array<unsigned, 2> Sides; ///< Down and across.
    unsigned Threads;
    unsigned Depth;    ///< The rounds in a panel.
    unsigned Resident; ///< How many blocks a multiprocessor should have room for.
    unsigned Band = 1; ///< Consecutive blocks go down that many tiles before they go across.
  };

  /// Gives the draft a new body.
  TileGrid(Draft &D, const Nest &Code, const CountedLoop &Counted, const SharedOperands &Operands, Size Tile);

protected:
  /// `RunTile` writes the code for the block's tile, and ends with `finish` or `Cut.after` for each of its indices.
  Form &addForm(llvm::StringRef Name, Writer::Code RunTile);

  void goTo(unsigned Which, llvm::Value *Along);
  /// The first of the block's rounds, and their number. The splits have equally many, or nearly so, and each starts
  /// with a new panel.
  std::pair<llvm::Value *, llvm::Value *> ownRounds();
  /// Runs the current index up to the loop, and returns whether it has come there.
  llvm::Value *start(Pieces::Seat At);
  /// Ends the current index, which lies that far along both dimensions, or leaves its state for the last phase.
  void finish(Pieces::Seat At, std::array<llvm::Value *, 2> Along);

  Draft &D;
  const SharedOperands &Operands;
  llvm::Value *Last;
  const unsigned Words;
  const bool MayReorder;
  const Pieces Cut;
  const NewBody Driver;
  Writer W;
  std::array<llvm::Value *, 2> Count{}, Corner{};
  llvm::Value *Thread = nullptr, *Splits = nullptr;

private:
  void findTile();
  llvm::Value *partial(llvm::Value *OfSplit, unsigned Word, llvm::Value *Number);
  void finishSplits();

  const Size Tile;
  bool HasSplits = false;
  llvm::Value *Outer = nullptr, *Split = nullptr;
};

} // namespace ferry
