// Finds the loads of a loop that different indices share, and brings them through shared memory.
#pragma once

#include "Loops/Draft.h"
#include "Loops/Fetch.h"

namespace ferry {

/// The loads of a loop whose addresses follow from the index and the round. None depends on both of a tile's
/// dimensions.
struct SharedOperands {
  enum Side : uint8_t { Down, Across, Neither }; ///< The dimension of the tile that an operand depends on.

  /// Returns nothing if the indices share no loads, or if they do not share all.
  static std::optional<SharedOperands> find(const Draft &D, const Nest &Code, const CountedLoop &Counted);

  /// Whether a round is pure arithmetic, given these loads.
  [[nodiscard]] bool isAllThatItReads(const Nest &Code, const llvm::Loop &L) const;

  std::optional<uint32_t> DownDimension; ///< Without it, a tile is one row. The other is the draft's fastest.
  llvm::SmallVector<Fetch> Loads;
  llvm::SmallVector<Side> Sides;
  llvm::SmallVector<bool> RunAlongRounds; ///< Whether its stride is shorter along the rounds than along its dimension.
  Slice Addresses;
  bool IsReachedByAll = false; ///< Of the indices, or by none.
};

/// One operand's values for some rounds of a tile's rows or columns, in shared memory. It has two halves, so that the
/// block can fill one while it reads the other.
class Panel {
public:
  /// `Positions` counts the rows or the columns.
  Panel(Writer &W, llvm::Type *Held, unsigned Positions, unsigned Depth, unsigned Threads, bool RunsAlongRounds);

  /// The calling thread's part of a panel, as pairs of a position and a round within the panel.
  [[nodiscard]] llvm::SmallVector<std::pair<llvm::Value *, llvm::Value *>> partOf(llvm::Value *Thread) const;
  /// Takes the values for that part from the front of a list, and returns the rest.
  llvm::ArrayRef<llvm::Value *> store(llvm::Value *Thread, llvm::Value *Half,
                                      llvm::ArrayRef<llvm::Value *> Fetched) const;
  /// Reads `Count` values from that position on, which is a multiple of `Count`.
  Writer::Values read(llvm::Value *Half, llvm::Value *Round, llvm::Value *Position, unsigned Count) const;

private:
  [[nodiscard]] llvm::Value *cell(llvm::Value *Half, llvm::Value *Round, llvm::Value *Position) const;

  Writer &W;
  llvm::Type *Held;
  unsigned Positions, Depth, Threads;
  unsigned Run;   ///< How many consecutive rounds of one position neighbouring threads load.
  unsigned Pitch; ///< From one round to the next, in elements.
  llvm::GlobalVariable *Memory;
};

} // namespace ferry
