// Lowers the markers for products of tiles (see Kernel/TileProduct.h), which depend on the architecture.
#pragma once

#include "Kernel/TileProduct.h"

#include <memory>

namespace ferry {

struct Architecture;

/// Marks an entry that only an architecture with matrix units is to have code for.
inline constexpr llvm::StringLiteral MatrixUnitsAttribute = "ferry-matrix-units";

/// What one architecture has for such products. This base stands for one that has nothing: each thread reads its own
/// rows and columns, so it needs no other thread, and also suits a team that the CPU runs member by member.
class MatrixUnits {
public:
  MatrixUnits() = default;
  MatrixUnits(const MatrixUnits &) = delete;
  MatrixUnits &operator=(const MatrixUnits &) = delete;
  virtual ~MatrixUnits() = default;

  virtual llvm::Value *seatOf(llvm::IRBuilderBase & /*Builder*/, llvm::Value *Thread) const { return Thread; }
  /// Returns false, and writes no code, if the units cannot take these operands. They may cut `float`s short.
  virtual bool multiply(llvm::IRBuilderBase & /*Builder*/, const TileProduct & /*Product*/) const { return false; }
  /// Both addresses are aligned for a run. Returns false if the architecture cannot copy in the background.
  virtual bool copyRun(llvm::IRBuilderBase & /*Builder*/, llvm::Value * /*To*/, llvm::Value * /*From*/,
                       llvm::Value * /*Bytes*/) const {
    return false;
  }
  /// Also lets the units see what the thread has stored in shared memory.
  virtual void awaitRuns(llvm::IRBuilderBase & /*Builder*/, unsigned /*Pending*/) const {}
};

std::unique_ptr<MatrixUnits> nvptxMatrixUnits(llvm::StringRef Arch);
std::unique_ptr<MatrixUnits> amdgcnMatrixUnits(llvm::StringRef Arch);

bool multipliesTiles(const llvm::Module &M);
/// With `MayShortenFloats`, operands of type `float` may lose all but 10 bits of their fractions.
void lowerMatrices(llvm::Module &M, const Architecture &Arch, bool MayShortenFloats);

} // namespace ferry
