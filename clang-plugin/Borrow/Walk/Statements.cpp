#include "Borrow/Walk/Statements.h"

#include "Borrow/Models/Escapes.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/State/Singletons.h"
#include "Borrow/Walk/Unwinding.h"

using namespace clang;

namespace ferry::borrow {

const Place *returnedBy(const FunctionDecl &Function, Places &Names) {
  return Names.root(Place::Kind::Temporary, &Function, Function.getReturnType());
}

/// Returns the place that has a cell once the static's initializer has run.
static const Place *initializedFlagOf(const VarDecl &Static, Places &Names) {
  return Names.root(Place::Kind::Heap, &Static, {});
}

static SourceLocation endOfScope(const Stmt *Trigger, const VarDecl &Variable) {
  if (!Trigger)
    return Variable.getLocation();
  return isa<ReturnStmt>(Trigger) ? Trigger->getBeginLoc() : Trigger->getEndLoc();
}

void Executor::execute(const CFGElement &Element) {
  assert(&Stack.top() == &Own && "only the innermost call runs");
  if (const auto Statement = Element.getAs<CFGStmt>()) {
    execute(*Statement->getStmt());
  } else if (const auto Initializer = Element.getAs<CFGInitializer>()) {
    execute(*Initializer->getInitializer());
  } else if (const auto Temporary = Element.getAs<CFGTemporaryDtor>()) {
    Own.Where = Temporary->getBindTemporaryExpr()->getExprLoc();
    Values.destroyTemporary(*Temporary->getBindTemporaryExpr());
  } else if (const auto Local = Element.getAs<CFGAutomaticObjDtor>()) {
    Own.Where = endOfScope(Local->getTriggerStmt(), *Local->getVarDecl());
    // A variable that is returned in place lives on in the caller, and a parameter is the caller's to destroy.
    if (!Local->getVarDecl()->isNRVOVariable() && !isa<ParmVarDecl>(Local->getVarDecl()))
      destroyLocal(M, *Local->getVarDecl());
  } else if (const auto Ended = Element.getAs<CFGLifetimeEnds>(); Ended && !isa<ParmVarDecl>(Ended->getVarDecl())) {
    Own.Where = endOfScope(Ended->getTriggerStmt(), *Ended->getVarDecl());
    expire(M, Value::at(M.Names.variable(*Ended->getVarDecl())));
  }
}

/// Whether the expression is a whole statement of a block.
static bool standsAlone(const Expr &E, const ParentMap &Parents) {
  const Stmt *Parent = Parents.getParent(&E);
  return isa_and_nonnull<CompoundStmt>(isa_and_nonnull<FullExpr>(Parent) ? Parents.getParent(Parent) : Parent);
}

void Executor::execute(const Stmt &Statement) {
  const auto *E = dyn_cast<Expr>(&Statement);
  Own.Element = Own.Current = &Statement;
  Own.Where = E ? E->getExprLoc() : Statement.getBeginLoc();
  if (E) {
    Values.evaluateElement(*E);
  } else if (const auto *Declarations = dyn_cast<DeclStmt>(&Statement)) {
    for (const Decl *D : Declarations->decls())
      if (const auto *Variable = dyn_cast<VarDecl>(D))
        declare(*Variable);
  } else if (const auto *Return = dyn_cast<ReturnStmt>(&Statement); Return && Return->getRetValue()) {
    const QualType Type = Own.Function.getReturnType();
    if (!Type->isVoidType())
      Values.initialize(M.Types.isValue(Type) ? Value::at(returnedBy(Own.Function, M.Names)) : Slot, Type,
                        *Return->getRetValue());
  }
  if (!E || standsAlone(*E, Own.Flow.Parents))
    Values.endStatement();
}

void Executor::execute(const CXXCtorInitializer &Initializer) {
  const Expr &Initial = *Initializer.getInit();
  Own.Current = &Initial;
  if (const FieldDecl *Member = Initializer.getAnyMember())
    Values.initialize(M.Mem.field(Values.object(), *Member), Member->getType(), Initial);
  else if (!isa<CXXConstructExpr>(Initial.IgnoreImplicit())) // A constructor has made the base in its place already.
    escape(M, Operand{Values.valueOf(&Initial), Initial.getType()}, Trust::MayRelease);
}

void Executor::declare(const VarDecl &Variable) {
  if (Variable.isStaticLocal())
    return declareStatic(Variable);
  const Value Object = M.Mem.renew(M.Names.variable(Variable));
  if (const Expr *Initial = Variable.getInit())
    Values.initialize(Object, Variable.getType(), *Initial);
}

/// The call need not be the program's first, so the initializer tells what points where, and little else.
void Executor::declareStatic(const VarDecl &Static) {
  M.Mem.cells().set(initializedFlagOf(Static, M.Names), M.Mem.constant(1));
  if (M.Types.isPlain(Static.getType()) || !Static.getInit())
    return;
  Values.initialize(M.Mem.renew(M.Names.variable(Static)), Static.getType(), *Static.getInit());
  forgetNumbers(M.Names.variable(Static), M.Mem.cells());
  // Unless the analysis began at `main`, the initializer may have run long ago, and its handles been released since.
  if (!Stack.callees().empty() && !Stack.outermost().Function.isMain())
    M.Loans.forgiveIf([&](const Holding &H) { return singletonOf(H.Handle, M.Mem.cells()) == &Static; });
}

const Term *Executor::conditionOf(const CFGBlock &Block) {
  const Stmt *Terminator = Block.getTerminatorStmt();
  // This branch skips the destructor of a temporary that was never made. That has no effect, so it may as well run.
  if (Block.getTerminator().isTemporaryDtorsBranch())
    return M.Numbers.constant(1);
  if (const auto *Choice = dyn_cast_or_null<AbstractConditionalOperator>(Terminator)) {
    Values.forgetResult(Choice->getTrueExpr()->IgnoreParens());
    Values.forgetResult(Choice->getFalseExpr()->IgnoreParens());
  }
  if (const auto *Static = dyn_cast_or_null<DeclStmt>(Terminator)) { // The first successor skips its initializer.
    const Place *Flag = initializedFlagOf(*cast<VarDecl>(Static->getSingleDecl()), M.Names);
    return M.Numbers.constant(M.Mem.cells().find(Flag) != nullptr);
  }
  if (!Terminator || Block.succ_size() != 2 || isa<SwitchStmt>(Terminator))
    return nullptr;
  const auto *Condition = dyn_cast_or_null<Expr>(Block.getTerminatorCondition());
  if (const Expr *Last = Block.getLastCondition())
    Condition = Last;
  return Condition && Own.Flow.Elements.contains(Condition) ? Values.valueOf(Condition).Number : nullptr;
}

void Executor::unwindTo(const Stmt &From, const CXXTryStmt *To) const {
  assert(Stack.IsUnwinding && "the ledger must not report what these destructors touch");
  unwind(M, Values, From, To);
}

} // namespace ferry::borrow
