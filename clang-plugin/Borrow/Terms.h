// Symbolic numbers: subscripts, sizes and conditions. Two terms that are one object have one value.
#pragma once

#include "clang/AST/OperationKinds.h"

#include "llvm/ADT/DenseMap.h"

#include <deque>
#include <optional>

namespace ferry::borrow {

struct Term {
  enum class Kind : uint8_t {
    Constant,
    Initial,   ///< What a place held before the analysis began.
    Unknown,   ///< What an expression gave.
    Every,     ///< The subscript of a range-based `for`, which visits each element.
    Merged,    ///< What a place holds where paths meet. `Left` names the junction.
    Sum,       ///< `Left + Number`
    Not,       ///< Whether `Left` is zero.
    Operation, ///< `Number` is the opcode.
    Floating,
  };

  Kind TheKind;
  int64_t Number = 0;
  const Term *Left = nullptr, *Right = nullptr;
  /// When its newest unknown was first met. A term that is younger than a loop may differ between iterations.
  unsigned Birth = 0;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
};

inline std::optional<int64_t> constantOf(const Term *T) {
  return T && T->is(Term::Kind::Constant) ? std::optional(T->Number) : std::nullopt;
}

/// `To - From`, where that is a constant.
std::optional<int64_t> distance(const Term *From, const Term *To);

class Terms {
public:
  const Term *constant(int64_t Number);
  const Term *initial(const void *Key);
  /// `Scope` tells apart the calls of a function; `Part`, several unknowns of one expression.
  const Term *unknown(const void *Key, const Term *Scope, int64_t Part = 0);
  const Term *every(const void *Key, const Term *Scope);
  const Term *merged(const void *Key, const Term *Junction, int64_t Part = 0);

  const Term *add(const Term *A, int64_t Number);
  const Term *add(const Term *A, const Term *B);
  const Term *subtract(const Term *A, const Term *B);
  const Term *logicalNot(const Term *A);
  const Term *apply(clang::BinaryOperatorKind Opcode, const Term *A, const Term *B);
  /// Without the laws of integers, so it suits floating point.
  const Term *operation(clang::BinaryOperatorKind Opcode, const Term *A, const Term *B);
  /// A floating-point number of that type, which is known by the constant of its bits or by what it is converted from.
  const Term *floating(const void *Type, const Term *Source, bool IsConverted);

private:
  const Term *intern(Term Shape, const void *Key = nullptr);

  std::deque<Term> Store;
  llvm::DenseMap<std::tuple<unsigned, int64_t, const Term *, const Term *, const void *>, const Term *> Known;
};

} // namespace ferry::borrow
