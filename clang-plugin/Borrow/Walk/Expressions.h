// Evaluates the expressions of one call. The graph lists each operand before its operator, so an evaluation mostly
// looks up results that it has kept. A glvalue or an object evaluates to its address, and anything else to its value.
#pragma once

#include "Borrow/Walk/Exceptions.h"

#include "clang/AST/ExprCXX.h"

namespace ferry::borrow {

class Evaluator {
public:
  /// `This` is the address of a method's object, which for a lambda is its closure.
  Evaluator(const Machine &M, Exceptions &Raised, Frame &Own, Value This)
      : M(M), Raised(Raised), Own(Own), This(std::move(This)) {}

  /// Evaluates an element of the graph, and keeps its result.
  void evaluateElement(const clang::Expr &E);
  /// Returns the kept result of an element of the graph. Any other expression is evaluated now.
  Value valueOf(const clang::Expr *E);
  /// Drops a result that an earlier iteration may have left, for an expression that this one may skip.
  void forgetResult(const clang::Expr *E) { Results.erase(E); }
  void initialize(const Value &Object, clang::QualType Type, const clang::Expr &Initial);

  void destroyTemporary(const clang::CXXBindTemporaryExpr &Bound) const;
  /// Drops the cells of the temporaries that have no destructor, which keeps the state small.
  void endStatement();

  [[nodiscard]] const Frame &frame() const { return Own; }
  [[nodiscard]] const Value &object() const { return This; }

private:
  const Term *numberOf(const clang::Expr *E);
  Operand operand(const clang::Expr *E);
  /// Starts the temporary in which an expression makes its object, and returns its address.
  Value slotFor(const clang::Expr &E);
  /// Returns the address of a member, or of what it is bound to if it is a reference.
  Value member(const Value &Object, const clang::FieldDecl &Field);

  Value evaluate(const clang::Expr &E);
  Value evaluate(const clang::DeclRefExpr &E);
  Value evaluate(const clang::MemberExpr &E);
  Value evaluate(const clang::CastExpr &E);
  Value evaluate(const clang::UnaryOperator &E);
  Value evaluate(const clang::BinaryOperator &E);
  Value evaluate(const clang::AbstractConditionalOperator &E);
  Value evaluate(const clang::MaterializeTemporaryExpr &E);
  Value evaluate(const clang::LambdaExpr &E);
  Value evaluate(const clang::CXXNewExpr &E);
  Value evaluate(const clang::CallExpr &E);
  Value evaluate(const clang::CXXConstructExpr &E);
  Value evaluateThis();
  Value evaluateList(const clang::Expr &E, llvm::ArrayRef<clang::Expr *> Initials);

  const Machine &M;
  Exceptions &Raised;
  Frame &Own;
  Value This;
  llvm::DenseMap<const clang::Expr *, Value> Results;
  /// The temporaries of the current statement that have no destructor.
  llvm::SmallVector<const Place *> Temporaries;
};

} // namespace ferry::borrow
