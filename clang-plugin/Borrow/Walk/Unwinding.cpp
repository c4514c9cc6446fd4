#include "Borrow/Walk/Unwinding.h"

#include "Borrow/Models/Objects.h"

#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;

namespace ferry::borrow {

static void endTemporaries(const Evaluator &Values, const Stmt *Within) {
  contains(Within, [&](const Stmt *S) {
    if (const auto *Bound = dyn_cast<CXXBindTemporaryExpr>(S))
      Values.destroyTemporary(*Bound);
    return false;
  });
}

static bool extendsTemporary(const VarDecl &Variable) {
  return contains(Variable.getInit(), [&](const Stmt *S) {
    const auto *Temporary = dyn_cast<MaterializeTemporaryExpr>(S);
    return Temporary && Temporary->getExtendingDecl() == &Variable;
  });
}

static void endVariables(const Machine &M, const DeclStmt &Declarations) {
  for (const Decl *D : llvm::reverse(Declarations.decls()))
    if (const auto *Local = dyn_cast<VarDecl>(D); Local && Local->hasLocalStorage()) {
      if (Local->needsDestruction(M.Code.Context) || extendsTemporary(*Local))
        destroyLocal(M, *Local);
      expire(M, Value::at(M.Names.variable(*Local)));
    }
}

/// Climbs from `From` to `Limit`, or to the function's body if that is null. At each level it destroys what the earlier
/// siblings have made: their variables in a block, and their temporaries in an expression.
static void endScopes(const Machine &M, const Evaluator &Values, const Stmt &From, const Stmt *Limit) {
  const ParentMap &Parents = Values.frame().Flow.Parents;
  for (const Stmt *Inner = &From, *Outer = Parents.getParent(Inner); Outer && Inner != Limit;
       Inner = std::exchange(Outer, Parents.getParent(Outer))) {
    const SmallVector<const Stmt *> Earlier(Outer->child_begin(), llvm::find(Outer->children(), Inner));
    for (const Stmt *Done : llvm::reverse(Earlier))
      if (const auto *Declarations = dyn_cast_or_null<DeclStmt>(Done))
        endVariables(M, *Declarations);
      else if (isa<Expr>(Outer))
        endTemporaries(Values, Done);
  }
}

/// Destroys the parameters, and for a constructor the parts of the object that it did not finish.
static void endFunction(const Machine &M, const FunctionDecl &Function, const Value &This) {
  if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(&Function)) {
    const SmallVector<Part, 4> Members = partsOf(M, This, Constructor->getFunctionObjectParameterType());
    for (const Part &Member : llvm::reverse(Members))
      destroy(M, Member.Address, Member.Type);
  }
  for (const ParmVarDecl *Parameter : Function.parameters()) {
    if (!M.Types.isValue(Parameter->getType()))
      destroy(M, M.Mem.objectOf(*Parameter), Parameter->getType());
    expire(M, Value::at(M.Names.variable(*Parameter)));
  }
}

/// Whether the handle may be gone once control has left `Scope`, though no destructor was seen to release it.
static bool isLeftBehind(const Machine &M, const Place *Handle, SourceRange Scope) {
  if (const VarDecl *Variable = Handle->variable())
    return Variable->hasLocalStorage() && Handle->belongsTo(Handle->Root) &&
           M.Code.Context.getSourceManager().isPointWithin(Variable->getLocation(), Scope.getBegin(), Scope.getEnd());
  // A temporary lasts only if a variable refers to it, and an allocation only if something lasting points to it.
  const bool IsTemporary = Handle->Root->is(Place::Kind::Temporary);
  if (!IsTemporary && Handle->Root->Type.isNull())
    return false;
  return llvm::none_of(M.Mem.cells().cellsPointingInto(Handle->Root), [&](const Cell &C) {
    return IsTemporary ? C.Where->is(Place::Kind::Variable) : !C.Where->Root->is(Place::Kind::Temporary);
  });
}

void unwind(const Machine &M, const Evaluator &Values, const Stmt &From, const CXXTryStmt *To) {
  const FunctionDecl &Function = Values.frame().Function;
  if (isa<Expr>(From))
    for (const Stmt *Operand : From.children())
      endTemporaries(Values, Operand);
  endScopes(M, Values, From, To ? To->getTryBlock() : nullptr);
  if (!To)
    endFunction(M, Function, Values.object());
  const SourceRange Scope = (To ? To->getTryBlock() : Function.getBody())->getSourceRange();
  // A temporary or an allocation may be a caller's, so those are judged only when the exception gets to a `try`.
  M.Loans.releaseIf([&](const Holding &H) { return (To || H.Handle->variable()) && isLeftBehind(M, H.Handle, Scope); });
}

} // namespace ferry::borrow
