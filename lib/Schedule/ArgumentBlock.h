#pragma once

#include "Kernel/Kernel.h"

#include "llvm/IR/IRBuilder.h"

namespace ferry {

/// Gives a launch value its place in a kernel's block of arguments, and in its plan, when code first asks for it.
class ArgumentBlock {
public:
  explicit ArgumentBlock(Kernel &K) : K(K) {}

  [[nodiscard]] Kernel &kernel() const { return K; }

  uint64_t positionOf(unsigned Number);
  llvm::Value *addressOf(llvm::IRBuilderBase &Builder, llvm::Value *Block, unsigned Number);
  llvm::Value *load(llvm::IRBuilderBase &Builder, llvm::Value *Block, unsigned Number, llvm::Type *Result);
  llvm::Value *load(llvm::IRBuilderBase &Builder, llvm::Value *Block, const abi::Value &Record, llvm::Type *Result) {
    return load(Builder, Block, K.addValue(Record), Result);
  }

  /// Rounds the block up to whole slots. No value may be added afterwards.
  void seal();

private:
  Kernel &K;
  llvm::DenseMap<unsigned, uint64_t> Positions;
};

} // namespace ferry
