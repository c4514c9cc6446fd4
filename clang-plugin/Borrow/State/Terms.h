// Symbolic numbers, for subscripts, sizes and conditions. Terms are interned, so equal pointers mean equal values: the
// two conditions of `if (i % 10 == 0) release(); ... if (i % 10 == 0) use();` are one term.
#pragma once

#include "clang/AST/OperationKinds.h"

#include "llvm/ADT/DenseMap.h"

#include <deque>
#include <optional>

namespace ferry::borrow {

struct Term {
  enum class Kind : uint8_t {
    Constant,
    Symbol,    ///< A number that is not known but never changes, such as what a parameter held at the start.
    Unknown,   ///< A number that an expression gave. It may give another in the next iteration of a loop.
    Every,     ///< The subscript of a range-based `for`, which visits each element.
    Merged,    ///< What a cell holds where paths with different numbers meet. `Left` names that junction.
    Sum,       ///< `Left + Number`.
    Not,       ///< Whether `Left` is zero.
    Operation, ///< A binary operation on `Left` and `Right`, whose opcode is `Number`.
  };

  Kind TheKind;
  int64_t Number = 0;
  const Term *Left = nullptr, *Right = nullptr;
  /// When the walk first met the newest unknown in this term, on a clock that counts terms. A term that was born after
  /// the walk entered a loop may differ between its iterations.
  unsigned Birth = 0;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
};

/// Tells apart the unknown numbers, and the allocations, that come from one expression or one junction.
enum class Label : uint8_t {
  Result,
  Choice,
  Subscript,
  Count,
  End,
  Size,
  FirstSize,
  Made,
  Spare,
  Callable,
  Converted,
  Returned,
};

/// `T` may be null.
inline std::optional<int64_t> constantOf(const Term *T) {
  return T && T->is(Term::Kind::Constant) ? std::optional(T->Number) : std::nullopt;
}

/// Returns `To - From` if that is a constant.
std::optional<int64_t> distance(const Term *From, const Term *To);

/// Makes and owns terms. A `Key` is any address that identifies where the number comes from.
class Terms {
public:
  const Term *constant(int64_t Number);
  const Term *symbol(const void *Key);
  /// `Scope` tells apart the calls of the function that the key is in.
  const Term *unknown(const void *Key, const Term *Scope, Label Which = Label::Result);
  const Term *every(const void *Key, const Term *Scope);
  const Term *merged(const void *Key, const Term *Junction, Label Which = Label::Result);

  const Term *add(const Term *A, int64_t Number);
  const Term *add(const Term *A, const Term *B);
  const Term *subtract(const Term *A, const Term *B);
  const Term *logicalNot(const Term *A);
  const Term *toBool(const Term *A) { return logicalNot(logicalNot(A)); }
  /// Applies an operator to integers, and simplifies the result.
  const Term *apply(clang::BinaryOperatorKind Opcode, const Term *A, const Term *B);
  /// Applies an operator without simplifying, which suits floating point: there `a >= b` is not `!(a < b)`.
  const Term *operation(clang::BinaryOperatorKind Opcode, const Term *A, const Term *B);

private:
  const Term *intern(Term Shape, const void *Key = nullptr);

  std::deque<Term> Store;
  llvm::DenseMap<std::tuple<unsigned, int64_t, const Term *, const Term *, const void *>, const Term *> Known;
};

} // namespace ferry::borrow
