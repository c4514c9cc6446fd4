#include "Launches/NamedOperations.h"

#include "Launches/Sites.h"
#include "Reporter.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Sema/Sema.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry {
namespace {

/// A function, a pointer or reference to one, or an array of those.
bool leadsToFunction(QualType Type) {
  while (Type->isPointerType() || Type->isReferenceType() || Type->isArrayType())
    Type = Type->isArrayType() ? Type->getAsArrayTypeUnsafe()->getElementType() : Type->getPointeeType();
  return Type->isFunctionType();
}

ValueDecl *namedBy(Stmt *S) {
  if (auto *Member = dyn_cast<MemberExpr>(S))
    return Member->getMemberDecl();
  return isa<DeclRefExpr>(S) ? cast<DeclRefExpr>(S)->getDecl() : nullptr;
}

/// Lists what the file ever puts in each variable, parameter and member that can point to a function, and what each
/// function that returns such a pointer returns.
class Flows : public DynamicRecursiveASTVisitor {
public:
  Flows() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(Decl *D) override {
    if (!D || D->isInStdNamespace())
      return true;
    const llvm::SaveAndRestore Inside(Current, isa<FunctionDecl>(D) ? cast<FunctionDecl>(D) : Current);
    return DynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitVarDecl(VarDecl *D) override { return add(D, D->getInit()); }
  bool VisitFieldDecl(FieldDecl *D) override { return add(D, D->getInClassInitializer()); }
  bool VisitReturnStmt(ReturnStmt *S) override { return add(Current, S->getRetValue()); }

  bool VisitBinaryOperator(BinaryOperator *E) override {
    return E->getOpcode() != BO_Assign || add(namedBy(E->getLHS()->IgnoreParens()), E->getRHS());
  }

  bool VisitCallExpr(CallExpr *E) override {
    const FunctionDecl *Callee = E->getDirectCallee();
    const bool HasObject = isa<CXXOperatorCallExpr>(E) && isa_and_nonnull<CXXMethodDecl>(Callee);
    return pass(Callee, ArrayRef(E->getArgs(), E->getNumArgs()).drop_front(HasObject));
  }

  bool VisitCXXConstructExpr(CXXConstructExpr *E) override {
    return pass(E->getConstructor(), ArrayRef(E->getArgs(), E->getNumArgs()));
  }

  bool VisitCXXConstructorDecl(CXXConstructorDecl *D) override {
    for (const CXXCtorInitializer *Initializer : D->inits())
      add(Initializer->getAnyMember(), Initializer->getInit());
    return true;
  }

  bool VisitInitListExpr(InitListExpr *E) override {
    if (const CXXRecordDecl *Class = E->getType().isNull() ? nullptr : E->getType()->getAsCXXRecordDecl();
        Class && E->isSemanticForm() && E->getNumInits() >= Class->getNumBases())
      for (const auto &[Field, Initial] : llvm::zip(Class->fields(), E->inits().drop_front(Class->getNumBases())))
        add(Field, Initial);
    return true;
  }

  llvm::DenseMap<const Decl *, SmallVector<Expr *, 2>> Into;

private:
  bool add(const Decl *To, Expr *From) {
    if (To && From && !From->getType().isNull() && !From->isInstantiationDependent() &&
        leadsToFunction(From->getType()))
      Into[To->getCanonicalDecl()].push_back(From);
    return true;
  }

  bool pass(const FunctionDecl *Callee, ArrayRef<Expr *> Arguments) {
    if (const FunctionDecl *Definition = Callee ? Callee->getDefinition() : nullptr)
      for (const auto &[Parameter, Argument] : llvm::zip(Definition->parameters(), Arguments))
        add(Parameter, Argument);
    return true;
  }

  const FunctionDecl *Current = nullptr;
};

/// Follows a pointer back to the functions of its type.
struct Trace {
  void follow(const Decl &D) {
    if (Seen.insert(D.getCanonicalDecl()).second)
      for (Expr *From : Known.Into.lookup(D.getCanonicalDecl())) {
        if (Given.isInvalid() && !isFerrys(From))
          Given = From->getBeginLoc();
        follow(From);
      }
  }

  void follow(Stmt *S) {
    if (const auto *E = dyn_cast<Expr>(S); E && E->isPRValue() && E->getType()->isFunctionPointerType())
      if (Expr::EvalResult Constant; E->EvaluateAsRValue(Constant, Context) && Constant.Val.isLValue() &&
                                     take(Constant.Val.getLValueBase().dyn_cast<const ValueDecl *>()))
        return;
    if (const ValueDecl *Named = namedBy(S); Named && !take(Named))
      follow(*Named);
    if (auto *Default = dyn_cast<CXXDefaultArgExpr>(S))
      follow(Default->getExpr());
    for (Stmt *Child : S->children())
      if (const auto *E = dyn_cast_or_null<Expr>(Child); E && leadsToFunction(E->getType()))
        follow(Child);
  }

  bool take(const ValueDecl *Named) {
    const auto *Function = dyn_cast_or_null<FunctionDecl>(Named);
    if (!Function || !Context.hasSameFunctionTypeIgnoringExceptionSpec(Function->getType(), Wanted))
      return false;
    Targets.insert(Function->getCanonicalDecl());
    return true;
  }

  /// Whether the expression names a parameter of one of Ferry's own functions.
  bool isFerrys(Expr *E) const {
    const ValueDecl *Named = namedBy(E->IgnoreImpCasts());
    return Named && ferryNamespace(Context, {})->Encloses(Named->getDeclContext());
  }

  ASTContext &Context;
  const Flows &Known;
  QualType Wanted;
  llvm::SmallSetVector<const FunctionDecl *, 2> Targets;
  SourceLocation Given; ///< The argument of the user's call.
  llvm::SmallPtrSet<const Decl *, 8> Seen;
};

/// Points the one call in the body of a `with_target` to the instance that has those targets.
void addTargets(FunctionDecl &Caller, ArrayRef<const FunctionDecl *> Targets, SourceLocation Where, Sema &Semantics) {
  ASTContext &Context = Semantics.getASTContext();
  auto &Call = *cast<CallExpr>(cast<ReturnStmt>(cast<CompoundStmt>(Caller.getBody())->body_front())->getRetValue());
  const FunctionDecl &Empty = *Call.getDirectCallee();
  SmallVector<TemplateArgument> Pack;
  for (const FunctionDecl *Target : Targets)
    Pack.emplace_back(const_cast<FunctionDecl *>(Target), Context.getPointerType(Target->getType()));
  SmallVector<TemplateArgument> Arguments(Empty.getTemplateSpecializationArgs()->asArray());
  Arguments.back() = TemplateArgument::CreatePackCopy(Context, Pack);
  FunctionDecl *Filled = Semantics.InstantiateFunctionDeclaration(
      Empty.getPrimaryTemplate(), TemplateArgumentList::CreateCopy(Context, Arguments), Where);
  cast<DeclRefExpr>(Call.getCallee()->IgnoreImpCasts())->setDecl(Filled);
  Semantics.MarkFunctionReferenced(Where, Filled);
}

void fillIn(FunctionDecl &Caller, const Flows &Known, Sema &Semantics) {
  const ParmVarDecl &Pointer = *Caller.getParamDecl(0);
  Trace Found{.Context = Semantics.getASTContext(), .Known = Known, .Wanted = Pointer.getType()->getPointeeType()};
  Found.follow(Pointer);
  if (!Found.Targets.empty())
    return addTargets(Caller, Found.Targets.getArrayRef(), Found.Given, Semantics);
  // With no target, an optional call finds for itself that it must run on the host.
  const OptionalCall Call{.Where = Found.Given, .Tag = &Caller};
  const bool IsOptional =
      Caller.getTemplateSpecializationArgs()->get(0).getAsIntegral() == llvm::to_underlying(detail::Origin::standard);
  Reporter Report(Semantics.getDiagnostics());
  const auto Sparing = Report.sparing(ArrayRef(Call).take_front(IsOptional ? 1 : 0));
  Report.error(Message::FunctionPointer, Found.Given, {});
}

} // namespace

void instantiateNamedOperations(Sema &Semantics) {
  ASTContext &Context = Semantics.getASTContext();
  const auto *Template = lookUp<FunctionTemplateDecl>(ferryNamespace(Context, {"detail"}), "with_target");
  if (!Template)
    return;
  // Clang has left the file's scope by now, but looks there for the builtins that implicit members call.
  const llvm::SaveAndRestore Reopened(Semantics.TUScope, Semantics.getCurScope());
  // A call's second pointer comes to light only when the first has its targets.
  for (size_t Done = 0; !Context.getDiagnostics().hasUncompilableErrorOccurred();) {
    const auto Callers = llvm::to_vector(llvm::drop_begin(Template->specializations(), Done));
    if (Callers.empty())
      return;
    Done += Callers.size();
    Flows Known;
    Known.TraverseAST(Context);
    for (FunctionDecl *Caller : Callers)
      fillIn(*Caller, Known, Semantics);
    Semantics.PerformPendingInstantiations();
  }
}

} // namespace ferry
