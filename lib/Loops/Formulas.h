// Builds the formulas by which the runtime judges a form (see ferry/abi/schedule.hpp).
//
// A formula is written as IR, in a function that exists only for that. It has 64 bits unless it is a condition.
#pragma once

#include "Proof/Expressions.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"

namespace ferry {

class FormulaWriter : public llvm::IRBuilder<llvm::InstSimplifyFolder> {
public:
  explicit FormulaWriter(Kernel &K);
  FormulaWriter(const FormulaWriter &) = delete;
  FormulaWriter &operator=(const FormulaWriter &) = delete;
  ~FormulaWriter() { Scratch->eraseFromParent(); }

  /// The formula for an integer of the kernel, extended with zeros. It is null if the runtime cannot work that out.
  /// `Index` gives a stand-in for the index of a dimension. Without it, the integer must not depend on one.
  llvm::Value *of(llvm::Value *Integer, llvm::function_ref<llvm::Value *(unsigned)> Index = {});
  llvm::Value *fact(abi::ValueKind Kind, uint32_t Source);

  llvm::Value *magnitude(llvm::Value *V) { return CreateSelect(CreateICmpSLT(V, getInt64(0)), CreateNeg(V), V); }
  llvm::Value *lesser(llvm::Value *A, llvm::Value *B) { return CreateSelect(CreateICmpULT(A, B), A, B); }
  llvm::Value *greater(llvm::Value *A, llvm::Value *B) { return CreateSelect(CreateICmpULT(A, B), B, A); }

  /// Adds a formula's nodes to a form's record, and returns its number there.
  uint32_t store(llvm::Value *Formula, Form &Into);

private:
  uint32_t store(NodeId Id, Form &Into);

  Kernel &K;
  llvm::Function *Scratch;
  ControlFlow Flow;
  KernelSummary All;
  Expressions Nodes;
};

} // namespace ferry
