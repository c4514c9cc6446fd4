// The ways in which many indices may change one number without a race, because their order does not matter.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace ferry {

struct Operation {
  enum class Kind : uint8_t {
    Add, ///< Subtraction counts as this.
    Multiply,
    And,
    Or,
    Xor,
    All,    ///< `&&` of a `bool`.
    MinNum, ///< `fmin`.
    MaxNum,
    Choose, ///< A new value replaces the old one if `Wins` holds between the two.
    Assign  ///< A new value always replaces the old one.
  };

  Kind TheKind;
  llvm::Type *Held;
  llvm::CmpInst::Predicate Wins = llvm::CmpInst::BAD_ICMP_PREDICATE;

  bool operator==(const Operation &) const = default;
  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  /// That of an update whose order does not matter. A subtraction counts as a sum.
  static Operation of(const llvm::AtomicRMWInst &Update);

  /// Whether the order of the steps shows in the last bits of the result.
  [[nodiscard]] bool rounds() const { return Held->isFloatingPointTy() && (is(Kind::Add) || is(Kind::Multiply)); }
  /// For `Choose`: whether the later of two equal values wins.
  [[nodiscard]] bool prefersLater() const { return is(Kind::Assign) || llvm::CmpInst::isNonStrictPredicate(Wins); }

  [[nodiscard]] bool prefersLess() const;

  /// The value that changes no other when it is combined with it.
  [[nodiscard]] llvm::Constant *identity() const;
  llvm::Value *combine(llvm::Value *Old, llvm::Value *New, llvm::IRBuilderBase &Builder) const;
  /// For `Choose`: a word that is less for a better value, and equal for equal ones.
  llvm::Value *rank(llvm::Value *V, llvm::IRBuilderBase &Builder) const;
  /// Replaces a store by code that combines its value with the memory's in one atomic step.
  void applyAtomically(llvm::StoreInst &Store) const;
};

/// A number's bits as the low bits of an `i64`, and back.
llvm::Value *toWord(llvm::Value *V, llvm::IRBuilderBase &Builder);
llvm::Value *fromWord(llvm::Value *Word, llvm::Type *Held, llvm::IRBuilderBase &Builder);

} // namespace ferry
