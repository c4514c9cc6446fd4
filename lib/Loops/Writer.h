// Writes structured code: variables, conditions and loops. The optimiser later turns the variables into values.
#pragma once

#include "Kernel/Kernel.h"
#include "Kernel/Markers.h"

#include "ferry/detail/intrinsics.hpp"

namespace ferry {

/// Code that has one way in and one way on, and that nothing leads to yet.
struct Region {
  llvm::BasicBlock *Entry;
  llvm::Instruction *End; ///< An `unreachable` that stands for the way on.
};

/// Turns all of a function's code into a region, and leaves the function with its variables and a `ret`.
Region detachBody(llvm::Function &F);

/// It always writes before some instruction, and stays before that one as it splits blocks.
class Writer : public llvm::IRBuilder<> {
public:
  using Code = llvm::function_ref<void()>;
  using Values = llvm::SmallVector<llvm::Value *, 4>;

  Writer(Kernel &K, llvm::Instruction &Before) : IRBuilder(&Before), K(K) {}

  [[nodiscard]] llvm::Module &module() const { return *GetInsertBlock()->getModule(); }

  llvm::AllocaInst *variable(llvm::Type *Held, unsigned Count = 1);
  llvm::AllocaInst *variable(llvm::Value *Initial);
  llvm::Value *get(llvm::AllocaInst *Variable) { return CreateLoad(Variable->getAllocatedType(), Variable); }
  /// The address of an element of a variable that was made with a count.
  llvm::Value *element(llvm::AllocaInst *Variable, llvm::Value *Number);

  void when(llvm::Value *Condition, Code Then, Code Otherwise = {});
  /// Returns what `Then` computes if the condition holds, and else 0.
  llvm::Value *valueWhen(llvm::Value *Condition, llvm::function_ref<llvm::Value *()> Then);
  /// The condition must be no constant.
  Values either(llvm::Value *Condition, llvm::function_ref<Values()> Then, llvm::function_ref<Values()> Otherwise);
  /// Repeats the body for as long as it returns true. Returns the branch that does so.
  llvm::BranchInst *repeat(llvm::function_ref<llvm::Value *()> Body);
  /// `for (i = First; i < Limit; i += Step)`, without sign. An `Unrolls` of 1 forbids unrolling, and 0 leaves it open.
  void loop(llvm::Value *First, llvm::Value *Limit, llvm::Value *Step, llvm::function_ref<void(llvm::Value *)> Body,
            unsigned Unrolls = 0);
  void loop(llvm::Value *Count, llvm::function_ref<void(llvm::Value *)> Body, unsigned Unrolls = 0);
  static void unroll(llvm::BranchInst &Back, unsigned Times);
  void run(Region Part);
  /// Goes to a block that has no phis, if the condition holds.
  void leaveIf(llvm::Value *Condition, llvm::BasicBlock *To);

  // The numbers below have 32 bits.
  llvm::Value *grid(detail::GridFact Which);
  llvm::Value *setting(abi::Setting Which);
  llvm::Value *countOf(unsigned Dimension);
  llvm::Value *lesser(llvm::Value *A, llvm::Value *B) { return CreateBinaryIntrinsic(llvm::Intrinsic::umin, A, B); }
  llvm::Value *times(llvm::Value *A, unsigned B) { return CreateMul(A, llvm::ConstantInt::get(A->getType(), B)); }
  llvm::Value *plus(llvm::Value *A, int B) { return CreateAdd(A, llvm::ConstantInt::getSigned(A->getType(), B)); }
  /// How many pieces of that size cover a whole that is not 0.
  llvm::Value *pieces(llvm::Value *Whole, llvm::Value *Piece) { return plus(CreateUDiv(plus(Whole, -1), Piece), 1); }

  /// Makes current the index that lies `Along` from the first of a dimension, and returns that index.
  llvm::Value *goTo(unsigned Dimension, llvm::Value *Along);
  /// How many indices those dimensions have together.
  llvm::Value *countOf(llvm::ArrayRef<uint32_t> Dimensions);
  /// Makes current the indices that have that number, counted through the dimensions with the last as the fastest.
  /// Returns them by dimension.
  Values goTo(llvm::ArrayRef<uint32_t> Dimensions, llvm::Value *Number);

  void barrier() { createMarker(*this, Marker::Barrier, getVoidTy(), {}); }
  llvm::Value *partials() { return createMarker(*this, Marker::Partials, getPtrTy(), {}); }

  /// Splits numbers into 32-bit words, and joins words into numbers of the same types as `Like`.
  Values toWords(llvm::ArrayRef<llvm::Value *> Numbers);
  Values fromWords(llvm::ArrayRef<llvm::Value *> Like, llvm::function_ref<llvm::Value *(unsigned)> Word);

  Kernel &K;

private:
  /// Ends the block here with a branch to a new one, in which the writer goes on.
  llvm::BranchInst *cut();
};

/// How many 32-bit words a number or a pointer takes.
inline unsigned wordsIn(const llvm::Type *Held) {
  return Held->isPointerTy() || Held->getScalarSizeInBits() > 32 ? 2 : 1;
}

} // namespace ferry
