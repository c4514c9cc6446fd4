// Takes an offset apart into a sum, so that its form can show which part of an array an index keeps to.
#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// A number of any width, and how it was extended.
struct Widened {
  llvm::Value *Number;
  bool IsSigned;
};

/// `Of` times a constant and some uniform factors.
struct Term {
  Widened Of;
  int64_t Scale = 1;
  llvm::SmallVector<Widened, 1> Factors;

  [[nodiscard]] llvm::Value *stride(llvm::IRBuilderBase &Builder) const;
  [[nodiscard]] llvm::Value *value(llvm::IRBuilderBase &Builder) const;
};

/// An offset as a sum. It ignores wrapping, which a guess may do.
struct TermSum {
  llvm::SmallVector<Term, 2> Regular, Uniform, Irregular;
  int64_t Constant = 0;
  bool IsAmbiguous = false; ///< It is a choice among addresses in different rows.
};

class TermFinder {
public:
  explicit TermFinder(const KernelArguments &Arguments) : Arguments(Arguments) {}

  TermSum termsOf(const Term &Whole);
  TermSum termsOf(llvm::Value *Offset) { return termsOf(Term{.Of = {Offset, true}}); }

  [[nodiscard]] bool areSame(llvm::ArrayRef<Term> Some, llvm::ArrayRef<Term> Others,
                             bool ButForTheNumber = false) const;

private:
  void add(Term T, TermSum &Sum);
  void addChoice(const Term &T, TermSum &Sum);

  const KernelArguments &Arguments;
  llvm::SmallPtrSet<const llvm::Instruction *, 8> Entered;
  unsigned Cycles = 0;
  int EffortLeft = 10'000;
};

} // namespace ferry
