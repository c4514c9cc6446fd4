// A product of two tiles in shared memory, which a block's threads add to sums that they hold in registers. Teams and
// the schedule for matrix products both write it as the marker `Multiply`, and each architecture lowers that in its
// way.
//
// The layouts are those that NVIDIA's matrix units need. ferry/matrix.hpp has them too.
//
// - A tile has *lines*, each of which runs along the depth or across it. The first 128 bytes of all lines come first,
//   then the next 128, and so on. Within such a *piece* of line n, the *run* of 16 bytes with number r lies at
//   r ^ (n % 8), so that eight lines' runs are in different banks.
// - The rows of the result come in *strips*, of half as many as there are threads. In each strip, the thread with
//   seat s has the rows 16 (s / 32) + (s / 4) % 8 + {0, 8}, and in them the columns 8 j + 2 (s % 4) + {0, 1} for each
//   j. Its sums are in the order of the strip, j, the row, and the column.
#pragma once

#include "ferry/detail/intrinsics.hpp"

#include "llvm/IR/IRBuilder.h"

#include <array>

namespace ferry {

struct TileProduct {
  enum Side : uint8_t { Left, Right };

  struct Operand {
    llvm::Value *Tile;
    detail::MatrixElement Element;
    bool RunsAlongDepth;
  };

  /// One of a thread's sums. `Column` is that of the threads whose seat is a multiple of 4.
  struct Cell {
    unsigned Strip, Half, Column;
  };

  llvm::Value *Sums, *Seat;
  unsigned Threads, Rows, Columns, Depth;
  std::array<Operand, 2> Operands;
  /// Otherwise it may go on in the background, until a product of depth 0 waits for it.
  bool Waits = true;

  static TileProduct of(const llvm::Instruction &Call);
  void create(llvm::IRBuilderBase &Builder) const;
  /// The marker's operands that are pointers, with the bytes that each covers.
  [[nodiscard]] std::array<std::pair<unsigned, uint64_t>, 3> pointers() const;

  [[nodiscard]] unsigned elementSize() const;
  [[nodiscard]] llvm::Type *elementType(llvm::LLVMContext &Context) const;
  [[nodiscard]] llvm::Type *sumType(llvm::LLVMContext &Context) const;

  /// The rows of the left operand, or the columns of the right one.
  [[nodiscard]] unsigned positions(unsigned Which) const { return Which == Left ? Rows : Columns; }
  [[nodiscard]] unsigned lines(unsigned Which) const {
    return Operands[Which].RunsAlongDepth ? positions(Which) : Depth;
  }
  [[nodiscard]] unsigned lineLength(unsigned Which) const {
    return Operands[Which].RunsAlongDepth ? Depth : positions(Which);
  }
  [[nodiscard]] uint64_t tileBytes(unsigned Which) const;
  /// The address of an operand's element. `Step` counts along the depth.
  llvm::Value *element(llvm::IRBuilderBase &Builder, unsigned Which, llvm::Value *Position, llvm::Value *Step) const;

  [[nodiscard]] unsigned strips() const { return Rows / (Threads / 2); }
  [[nodiscard]] unsigned sumsPerThread() const { return Rows * Columns / Threads; }
  [[nodiscard]] Cell cellOf(unsigned Sum) const {
    return {.Strip = Sum / (Columns / 2), .Half = Sum / 2 % 2, .Column = (Sum % (Columns / 2) / 4 * 8) + (Sum % 2)};
  }
  llvm::Value *rowOf(llvm::IRBuilderBase &Builder, unsigned Strip, unsigned Half) const;
  llvm::Value *columnOf(llvm::IRBuilderBase &Builder, unsigned Column) const;

  llvm::SmallVector<llvm::Value *> loadSums(llvm::IRBuilderBase &Builder) const;
  void storeSums(llvm::IRBuilderBase &Builder, llvm::ArrayRef<llvm::Value *> Values) const;
};

/// Writes the marker `CopyRun`.
void createCopyRun(llvm::IRBuilderBase &Builder, llvm::Value *To, llvm::Value *From, llvm::Align OfSource,
                   llvm::Value *Bytes);

} // namespace ferry
