// Evaluates calls and constructions: finds the callee and the arguments, and leaves the rest to the dispatcher.

#include "Borrow/Models/Constructors.h"
#include "Borrow/Models/Objects.h"
#include "Borrow/Models/Ranges.h"
#include "Borrow/Walk/Expressions.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace ferry::borrow {

/// Strips the conversions of a library's class to its bases. It inherits many methods, but its role goes by the whole.
static const Expr *withoutBaseCasts(const Expr *E) {
  for (const Expr *At = E; const auto *Cast = dyn_cast<ImplicitCastExpr>(At);) {
    const CastKind Kind = Cast->getCastKind();
    if (Kind != CK_NoOp && Kind != CK_DerivedToBase && Kind != CK_UncheckedDerivedToBase)
      break;
    At = Cast->getSubExpr();
    const QualType Type = At->getType()->isPointerType() ? At->getType()->getPointeeType() : At->getType();
    if (const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
        Kind != CK_NoOp && Class && libraryOf(*Class) != Library::None)
      E = At;
  }
  return E;
}

/// Returns the method that a virtual call runs, or null if that is not certain.
static const CXXMethodDecl *overrider(const CXXMethodDecl &Method, const Operand &Object) {
  const Place *Receiver = Object.Given.single();
  if (const CXXRecordDecl *Class =
          Receiver && !Receiver->Type.isNull() ? Receiver->Type->getAsCXXRecordDecl() : nullptr)
    return Method.getCorrespondingMethodInClass(Class);
  return Method.getDevirtualizedMethod(Object.Source, /*IsAppleKext=*/false);
}

/// Makes the call of a function object such as `std::ranges::sort` look like that of a function with its name. A range
/// of the user's own becomes a pointer to its first element.
static void nameFunctionObject(const Machine &M, Call &C, const Expr &Callable) {
  const auto *Object = dyn_cast<DeclRefExpr>(Callable.IgnoreImpCasts());
  if (!Object || libraryOf(*Object->getDecl()) != Library::Standard)
    return;
  C.Name = nameOf(Object->getDecl());
  if (std::exchange(C.HasObject, false))
    C.Arguments.erase(C.Arguments.begin());
  for (Operand &Argument : C.Arguments)
    if (const Value Start = C.Name == "swap" ? Value() : startOf(M, Argument); !Start.Pointees.empty())
      Argument = {.Given = Start, .Type = M.Code.Context.getPointerType(M.Code.Context.CharTy), .IsAddress = false};
}

Value Evaluator::evaluate(const CallExpr &E) {
  if (E.isUnevaluatedBuiltinCall(M.Code.Context))
    return {};
  Call C{.Site = &E, .Callee = E.getDirectCallee(), .Name = nameOf(E.getDirectCallee())};
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(C.Callee);
  C.HasObject = Method && Method->isImplicitObjectMemberFunction();
  if (const auto *OnObject = dyn_cast<CXXMemberCallExpr>(&E); OnObject && C.HasObject) {
    Operand Object = operand(withoutBaseCasts(OnObject->getImplicitObjectArgument()));
    if (Object.Type->isPointerType())
      Object = {.Given = Object.Given, .Type = Object.Type->getPointeeType()};
    C.Arguments.push_back(Object);
  }
  for (const Expr *Argument : E.arguments())
    C.Arguments.push_back(operand(withoutBaseCasts(Argument)));
  if (Method && Method->isStatic() && isa<CXXOperatorCallExpr>(E)) // Clang lists the object even of a static operator.
    C.Arguments.erase(C.Arguments.begin());
  if (E.isPRValue() && !M.Types.isValue(E.getType()))
    C.Slot = slotFor(E);
  if (isa_and_nonnull<CXXDestructorDecl>(C.Callee) && C.HasObject) {
    destroy(M, C.Arguments.front().Given, C.Arguments.front().Type);
    return {};
  }
  if (!C.Callee)
    return M.Calls.invoke(operand(E.getCallee()), C.Arguments, C.Slot);

  if (isa<CXXOperatorCallExpr>(E) && C.operation() == OO_Call)
    nameFunctionObject(M, C, *E.getArg(0));
  const auto *Member = dyn_cast<MemberExpr>(E.getCallee()->IgnoreParens());
  if (Method && Method->isVirtual() && (!Member || !Member->hasQualifier()))
    C.Callee = overrider(*Method, C.Arguments.front());
  return M.Calls.dispatch(C);
}

/// Whether the construction is that of `return local;`, which hands the variable to the caller without a move.
static bool returnsInPlace(const CXXConstructExpr &E, const ParentMap &Parents) {
  const Stmt *Parent = Parents.getParent(&E);
  while (isa_and_nonnull<FullExpr, CXXBindTemporaryExpr>(Parent))
    Parent = Parents.getParent(Parent);
  const auto *Return = dyn_cast_or_null<ReturnStmt>(Parent);
  return Return && Return->getNRVOCandidate() && Return->getNRVOCandidate()->isNRVOVariable();
}

Value Evaluator::evaluate(const CXXConstructExpr &E) {
  const QualType Type = E.getType();
  SmallVector<Operand, 4> Arguments;
  for (const Expr *Argument : E.arguments())
    Arguments.push_back(operand(Argument));
  // A constructor's call of a base's, or of another of its own, works on the same object.
  const bool IsOfThis = E.getConstructionKind() != CXXConstructionKind::Complete &&
                        isa<CXXConstructorDecl>(Own.Function) &&
                        !isa_and_nonnull<InitListExpr>(Own.Flow.Parents.getParent(&E));
  if (M.Types.isValue(Type) && !IsOfThis)
    return makeValue(M, Type, withoutTags(Arguments));

  Value Object = IsOfThis ? This : slotFor(E);
  const CXXConstructorDecl &Constructor = *E.getConstructor();
  if (Type->isArrayType())
    return Object;
  if (!Arguments.empty() && returnsInPlace(E, Own.Flow.Parents))
    relocate(M, Arguments.front().Given, Object);
  else if (libraryOf(Constructor) != Library::None)
    construct(M, Object, Type, Arguments);
  else if (Constructor.isCopyOrMoveConstructor() && !Constructor.isUserProvided())
    transferParts(M, Arguments.front().Given, Object, Type,
                  Constructor.isMoveConstructor() ? Transfer::Move : Transfer::Copy, Into::New);
  else if (!Constructor.isTrivial())
    M.Calls.callImplicitly(Constructor, {Object, Type}, Arguments);
  return Object;
}

} // namespace ferry::borrow
