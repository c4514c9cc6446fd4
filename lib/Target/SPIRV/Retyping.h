// The common part of the steps that replace the values of some types by *parts* of other types.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace ferry::spirv {

class Retyping {
public:
  using Parts = llvm::SmallVector<llvm::Value *, 2>;

  explicit Retyping(llvm::Function &F) : Builder(F.getContext()), F(F) {}
  Retyping(const Retyping &) = delete;
  Retyping &operator=(const Retyping &) = delete;
  virtual ~Retyping() = default;

  void run();

protected:
  /// A value whose type stays is its own only part.
  Parts partsOf(llvm::Value *Whole);

  llvm::IRBuilder<> Builder; // NOLINT(*-non-private-member-variables-in-classes): each step builds with it.

private:
  [[nodiscard]] virtual bool changes(llvm::Type *Whole) const = 0;
  /// Is given only constants of the types that change.
  virtual Parts split(llvm::Constant &Whole) = 0;
  /// Is given each instruction that takes or returns such a type, but no phi, select or freeze. Returns the parts of
  /// its result, or the result itself if that keeps its type.
  virtual Parts rewrite(llvm::Instruction &I) = 0;

  Parts replacementOf(llvm::Instruction &I);

  llvm::Function &F;
  llvm::DenseMap<llvm::Value *, Parts> Known;
};

} // namespace ferry::spirv
