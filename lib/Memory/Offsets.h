// Restates pointers as byte offsets from the start of an object. Checks and proofs then deal in integers alone.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/IRBuilder.h"

#include <functional>

namespace ferry {

class Offsets {
public:
  /// The offset of a pointer into some other object. It is far from every valid one, so any check of it fails.
  static constexpr int64_t Elsewhere = INT64_MIN / 2;

  /// Gives the start of an object, available throughout a function.
  using StartFunction = std::function<llvm::Value *(unsigned Object, llvm::Function &F)>;

  explicit Offsets(StartFunction StartOf) : StartOf(std::move(StartOf)) {}

  /// The offset is available wherever `Pointer` is. Its code mirrors the pointer's own arithmetic, selects and phis.
  llvm::Value *from(unsigned Object, llvm::Value *Pointer, llvm::Function &F);

private:
  llvm::Value *compute(unsigned Object, llvm::Value *Pointer, llvm::Function &F);

  StartFunction StartOf;
  llvm::DenseMap<std::tuple<unsigned, llvm::Value *, llvm::Function *>, llvm::WeakTrackingVH> Known;
};

/// Whether `Size` bytes from `Start` on lie within the first `Limit`.
llvm::Value *liesWithin(llvm::Value *Start, llvm::Value *Size, llvm::Value *Limit, llvm::IRBuilderBase &Builder);

/// The number is that of the generic address space, so that any two such numbers can be compared.
llvm::Value *addressAsNumber(llvm::Value *Pointer, llvm::IRBuilderBase &Builder);

/// The size of a variable, or zero if that is not fixed.
uint64_t bytesOf(const llvm::AllocaInst &Local);
llvm::SmallVector<llvm::Instruction *> lifetimeMarkersOf(llvm::AllocaInst &Local);

/// The first place in a function after its local variables and launch values.
llvm::BasicBlock::iterator afterPrologue(llvm::Function &F);

} // namespace ferry
