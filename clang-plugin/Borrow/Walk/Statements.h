// Runs the elements of one call's graph: expressions, declarations, returns, initializers of members, and the ends of
// variables and temporaries. The walk decides their order.
#pragma once

#include "Borrow/Walk/Expressions.h"

namespace ferry::borrow {

/// Returns the place where a function that returns a value, and not an object, leaves it for its caller.
const Place *returnedBy(const clang::FunctionDecl &Function, Places &Names);

class Executor {
public:
  /// `This` is the address of a method's object, and `Slot` the address where the function makes the object it returns.
  Executor(const Machine &M, Exceptions &Raised, const CallStack &Stack, Frame &Own, Value This, Value Slot)
      : M(M), Stack(Stack), Own(Own), Values(M, Raised, Own, std::move(This)), Slot(std::move(Slot)) {}

  void execute(const clang::CFGElement &Element);
  /// Starts a variable, and initializes it.
  void declare(const clang::VarDecl &Variable);
  /// Returns the condition on which the block goes to its first successor and not its second, or null if there is none.
  const Term *conditionOf(const clang::CFGBlock &Block);
  /// Runs the destructors between `From` and the `try` around it, `To`, or the end of the function if that is null.
  void unwindTo(const clang::Stmt &From, const clang::CXXTryStmt *To) const;

private:
  void execute(const clang::Stmt &Statement);
  void execute(const clang::CXXCtorInitializer &Initializer);
  void declareStatic(const clang::VarDecl &Static);

  const Machine &M;
  const CallStack &Stack;
  Frame &Own;
  Evaluator Values;
  Value Slot;
};

} // namespace ferry::borrow
