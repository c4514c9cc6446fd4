// Restates pointers as byte offsets from the start of an object. Checks and proofs then deal in integers alone.
#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Operator.h"

#include <functional>

namespace ferry {

/// Gives each pointer a number for each object, whose code mirrors the pointer's own arithmetic, selects and phis.
class Shadows {
public:
  struct Rules {
    /// The number of a pointer at which the chain starts, or else null.
    std::function<llvm::Value *(unsigned Object, llvm::Value *Pointer, llvm::Function &F)> AtOrigin;
    /// What a `getelementptr` adds to it. If this is empty, that is nothing.
    std::function<llvm::Value *(unsigned Object, llvm::GEPOperator &GEP, llvm::IRBuilderBase &Builder)> Step;
    /// The number of a pointer that has come through memory or a call.
    std::function<llvm::Value *(unsigned Object, llvm::Value *Pointer, llvm::IRBuilderBase &Builder)> Recover;
    int64_t OfOtherObjects = 0;
  };

  explicit Shadows(Rules Followed) : Followed(std::move(Followed)) {}

  /// The number is available wherever `Pointer` is.
  llvm::Value *from(unsigned Object, llvm::Value *Pointer, llvm::Function &F);

private:
  llvm::Value *compute(unsigned Object, llvm::Value *Pointer, llvm::Function &F);

  Rules Followed;
  llvm::DenseMap<std::tuple<unsigned, llvm::Value *, llvm::Function *>, llvm::WeakTrackingVH> Known;
};

class Offsets : public Shadows {
public:
  /// The offset of a pointer into some other object. It is far from every valid one, so any check of it fails.
  static constexpr int64_t Elsewhere = INT64_MIN / 2;

  /// `StartOf` gives the start of an object, available throughout a function.
  explicit Offsets(const std::function<llvm::Value *(unsigned Object, llvm::Function &F)> &StartOf);

  static llvm::Value *bytesAdded(unsigned Object, llvm::GEPOperator &GEP, llvm::IRBuilderBase &Builder);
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
