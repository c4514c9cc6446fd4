// A slice is the instructions from which some values are computed. It lets code compute them again: for another round
// or index, or ahead of time.
#pragma once

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IRBuilder.h"

namespace ferry {

struct Slice {
  enum Verdict : uint8_t {
    Given,  ///< A copy uses the instruction's own value, or what the caller puts in its place.
    Repeat, ///< It belongs to the slice.
    Refuse
  };
  using Copies = llvm::DenseMap<llvm::Value *, llvm::Value *>;

  /// Adds what a value needs. If that includes an instruction which `Judge` refuses, it adds nothing and returns false.
  bool add(llvm::Value *V, llvm::function_ref<Verdict(llvm::Instruction &)> Judge);
  /// Does so if all that the value needs is harmless, apart from `Known` and from what lies outside a loop.
  bool addHarmless(llvm::Value *V, const llvm::Value *Known = nullptr, const llvm::Loop *Within = nullptr);

  /// Computes a value of the slice again. What is in `Known` already is taken from there.
  static llvm::Value *copy(llvm::Value *V, const Slice &From, Copies &Known, llvm::IRBuilderBase &Builder);

  /// Whether an instruction does no harm, whatever its operands are.
  static bool isHarmless(const llvm::Instruction &I);

  llvm::SetVector<llvm::Instruction *> Steps; ///< Each follows its operands.
};

} // namespace ferry
