#include "Borrow/State/Terms.h"

using namespace clang;

namespace ferry::borrow {

/// Splits a term into a base and the constant that is added to it. The base of a constant is null.
static std::pair<const Term *, int64_t> split(const Term *T) {
  if (T->is(Term::Kind::Constant))
    return {nullptr, T->Number};
  return T->is(Term::Kind::Sum) ? std::pair(T->Left, T->Number) : std::pair(T, int64_t{0});
}

static int64_t wrappingSum(uint64_t A, uint64_t B) { return static_cast<int64_t>(A + B); }
static int64_t wrappingDifference(uint64_t A, uint64_t B) { return static_cast<int64_t>(A - B); }

std::optional<int64_t> distance(const Term *From, const Term *To) {
  const auto [FromBase, FromOffset] = split(From);
  const auto [ToBase, ToOffset] = split(To);
  return FromBase == ToBase ? std::optional(wrappingDifference(ToOffset, FromOffset)) : std::nullopt;
}

const Term *Terms::intern(Term Shape, const void *Key) {
  const Term *&Found = Known[{static_cast<unsigned>(Shape.TheKind), Shape.Number, Shape.Left, Shape.Right, Key}];
  if (Found)
    return Found;
  if (Shape.is(Term::Kind::Unknown) || Shape.is(Term::Kind::Every) || Shape.is(Term::Kind::Merged))
    Shape.Birth = Store.size() + 1;
  else if (Shape.Left)
    Shape.Birth = std::max(Shape.Left->Birth, Shape.Right ? Shape.Right->Birth : 0);
  return Found = &Store.emplace_back(Shape);
}

const Term *Terms::constant(int64_t Number) { return intern({Term::Kind::Constant, Number}); }

const Term *Terms::symbol(const void *Key) { return intern({Term::Kind::Symbol}, Key); }

const Term *Terms::unknown(const void *Key, const Term *Scope, Label Which) {
  return intern({Term::Kind::Unknown, static_cast<int64_t>(Which), Scope}, Key);
}

const Term *Terms::every(const void *Key, const Term *Scope) { return intern({Term::Kind::Every, 0, Scope}, Key); }

const Term *Terms::merged(const void *Key, const Term *Junction, Label Which) {
  return intern({Term::Kind::Merged, static_cast<int64_t>(Which), Junction}, Key);
}

const Term *Terms::operation(BinaryOperatorKind Opcode, const Term *A, const Term *B) {
  return intern({Term::Kind::Operation, Opcode, A, B});
}

const Term *Terms::add(const Term *A, int64_t Number) {
  const auto [Base, Offset] = split(A);
  const int64_t Total = wrappingSum(Offset, Number);
  if (!Base)
    return constant(Total);
  return Total == 0 ? Base : intern({Term::Kind::Sum, Total, Base});
}

const Term *Terms::add(const Term *A, const Term *B) {
  assert(A && B && "a number that is not known needs a term of its own");
  if (B->is(Term::Kind::Every)) // It visits every element, wherever it starts.
    return B;
  const auto [BaseA, OffsetA] = split(A);
  const auto [BaseB, OffsetB] = split(B);
  if (!BaseA || !BaseB)
    return BaseA ? add(A, OffsetB) : add(B, OffsetA);
  // The end of a range is often `begin + (end - begin)`.
  const bool Cancels = BaseB->is(Term::Kind::Operation) && BaseB->Number == BO_Sub && BaseB->Right == BaseA;
  return add(Cancels ? BaseB->Left : operation(BO_Add, BaseA, BaseB), wrappingSum(OffsetA, OffsetB));
}

const Term *Terms::subtract(const Term *A, const Term *B) {
  const auto [BaseA, OffsetA] = split(A);
  const auto [BaseB, OffsetB] = split(B);
  const int64_t Offset = wrappingDifference(OffsetA, OffsetB);
  if (BaseA == BaseB)
    return constant(Offset);
  if (!BaseB)
    return add(BaseA, Offset);
  if (BaseA && BaseA->is(Term::Kind::Operation) && BaseA->Number == BO_Add && BaseA->Left == BaseB)
    return add(BaseA->Right, Offset);
  return add(operation(BO_Sub, BaseA ? BaseA : constant(0), BaseB), Offset);
}

const Term *Terms::logicalNot(const Term *A) {
  return A->is(Term::Kind::Constant) ? constant(A->Number == 0) : intern({Term::Kind::Not, 0, A});
}

/// Terms have no types, so this folds only where the answer is the same in each type that holds both numbers.
static std::optional<int64_t> fold(BinaryOperatorKind Opcode, int64_t A, int64_t B) {
  if (A < 0 || B < 0)
    return std::nullopt;
  switch (Opcode) {
  case BO_LT:
    return A < B;
  case BO_EQ:
    return A == B;
  case BO_Mul:
    return A <= INT32_MAX && B <= INT32_MAX ? std::optional(A * B) : std::nullopt;
  case BO_Div:
    return B != 0 ? std::optional(A / B) : std::nullopt;
  case BO_Rem:
    return B != 0 ? std::optional(A % B) : std::nullopt;
  default:
    return std::nullopt;
  }
}

const Term *Terms::apply(BinaryOperatorKind Opcode, const Term *A, const Term *B) {
  switch (Opcode) {
  case BO_Add:
    return add(A, B);
  case BO_Sub:
    return subtract(A, B);
  case BO_NE:
    return logicalNot(apply(BO_EQ, A, B));
  case BO_GT:
    return apply(BO_LT, B, A);
  case BO_GE:
    return logicalNot(apply(BO_LT, A, B));
  case BO_LE:
    return logicalNot(apply(BO_LT, B, A));
  default:
    break;
  }
  if (Opcode == BO_EQ && (constantOf(A) == 0 || constantOf(B) == 0))
    return logicalNot(constantOf(A) == 0 ? B : A);
  if (Opcode == BO_Mul && (constantOf(A) == 0 || constantOf(B) == 0))
    return constant(0);
  if (A->is(Term::Kind::Constant) && B->is(Term::Kind::Constant))
    if (const std::optional<int64_t> Folded = fold(Opcode, A->Number, B->Number))
      return constant(*Folded);
  return operation(Opcode, A, B);
}

} // namespace ferry::borrow
