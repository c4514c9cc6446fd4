#include "Borrow/Source/Program.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace ferry::borrow {

bool isPreload(const FunctionDecl &Function) {
  return isOneOf(nameOf(&Function), {"preload", "preload_mut"}) && libraryOf(Function) == Library::Ferry;
}

namespace {

/// Finds the functions that mention each function, outside the libraries. Any mention may become a call.
class Mentions : public ConstDynamicRecursiveASTVisitor {
public:
  Mentions() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(const Decl *D) override {
    if (isa_and_nonnull<NamespaceDecl>(D) && libraryOf(*D) != Library::None)
      return true;
    if (const auto *Global = dyn_cast_or_null<VarDecl>(D); Global && Global->isFileVarDecl() && !Global->isTemplated())
      Globals.push_back(Global);
    const auto *Function = dyn_cast_or_null<FunctionDecl>(D);
    if (!Function)
      return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
    if (Function->isTemplated() || !Function->doesThisDeclarationHaveABody())
      return true;
    mention(Function); // A function within another is a lambda's, which a library may call.
    const llvm::SaveAndRestore Inside(Current, Function);
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override { return mention(E->getDecl()); }
  bool VisitMemberExpr(const MemberExpr *E) override { return mention(E->getMemberDecl()); }
  bool VisitLambdaExpr(const LambdaExpr *E) override { return mention(E->getCallOperator()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr *E) override { return mention(E->getConstructor()); }

  llvm::DenseMap<const FunctionDecl *, SmallVector<const FunctionDecl *, 2>> By;
  SmallVector<const FunctionDecl *> CallersOfPreload;
  SmallVector<const VarDecl *> Globals;

private:
  bool mention(const Decl *D) {
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (!Function || !Current)
      return true;
    if (isPreload(*Function))
      CallersOfPreload.push_back(Current);
    else
      By[Function->getCanonicalDecl()].push_back(Current);
    if (nameOf(Function).starts_with("make_") || nameOf(Function).starts_with("emplace"))
      mentionConstructors(*Function);
    return true;
  }

  /// Mentions the constructors that `make_unique<T>`, or a container of `T`, may call.
  void mentionConstructors(const FunctionDecl &Maker) {
    const auto *Method = dyn_cast<CXXMethodDecl>(&Maker);
    for (const QualType Made : typeArguments(Method ? Method->getFunctionObjectParameterType() : Maker.getReturnType()))
      if (const CXXRecordDecl *Class = Made->getAsCXXRecordDecl(); Class && Class->hasDefinition())
        for (const CXXConstructorDecl *Constructor : Class->getDefinition()->ctors())
          mention(Constructor);
  }

  const FunctionDecl *Current = nullptr;
};

} // namespace

Program::Program(ASTContext &Context, ArrayRef<Site> Sites, LayoutBuilder &Layouts)
    : Context(Context), Layouts(Layouts), Types(Context) {
  for (const Site &S : Sites)
    if (S.TheKind == Site::Kind::Launch && S.Call && !S.Step)
      Launches.try_emplace(S.Call, Launch{S.Request});

  Mentions Found;
  for (const Decl *D : Context.getTranslationUnitDecl()->decls())
    if (!Context.getSourceManager().isInSystemHeader(D->getLocation()))
      Found.TraverseDecl(D);
  Preloading.insert_range(Found.CallersOfPreload);
  for (size_t Next = 0; Next < Preloading.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    Preloading.insert_range(Found.By.lookup(Preloading[Next]->getCanonicalDecl()));

  const auto Preloads = [&](const FunctionDecl *F) {
    return F && (isPreload(*F) || Preloading.contains(F->getDefinition()));
  };
  llvm::copy_if(Found.Globals, std::back_inserter(Globals), [&](const VarDecl *Global) {
    return contains(Global->getInit(), [&](const Stmt *S) {
      const auto *Call = dyn_cast<CallExpr>(S);
      const auto *Construction = dyn_cast<CXXConstructExpr>(S);
      return (Call && Preloads(Call->getDirectCallee())) || (Construction && Preloads(Construction->getConstructor()));
    });
  });
  if (const auto *Main = lookUp<FunctionDecl>(Context.getTranslationUnitDecl(), "main");
      !Globals.empty() && Main && Main->isDefined())
    Preloading.insert(Main->getDefinition());
}

SmallVector<const FunctionDecl *> Program::functionsToCheck() const {
  SmallVector<const FunctionDecl *> Functions(Preloading.getArrayRef());
  llvm::sort(Functions, [&](const FunctionDecl *A, const FunctionDecl *B) {
    return Context.getSourceManager().isBeforeInTranslationUnit(A->getEndLoc(), B->getEndLoc());
  });
  return Functions;
}

const Graph &Program::graphOf(const FunctionDecl &Definition) {
  std::unique_ptr<Graph> &Known = Graphs[&Definition];
  if (!Known)
    Known = std::make_unique<Graph>(Definition);
  return *Known;
}

static bool onlyReads(const Stmt *S, const ValueDecl *Variable) {
  if (const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(S);
      Cast && isa<DeclRefExpr>(Cast->getSubExpr()->IgnoreParens()) &&
      (Cast->getCastKind() == CK_LValueToRValue || Cast->getType().isConstQualified()))
    return true;
  if (const auto *Name = dyn_cast_or_null<DeclRefExpr>(S))
    return Name->getDecl() != Variable;
  return !S || llvm::all_of(S->children(), [&](const Stmt *Child) { return onlyReads(Child, Variable); });
}

bool Program::isOnlyRead(const FieldDecl &Capture) {
  const auto &Closure = *cast<CXXRecordDecl>(Capture.getParent());
  assert(Closure.isLambda() && "only a closure's fields are captures");
  const auto [Entry, IsNew] = OnlyRead.try_emplace(&Capture);
  if (const LambdaCapture &Captured = *Closure.getCapture(Capture.getFieldIndex());
      IsNew && Captured.capturesVariable())
    Entry->second = Captured.getCapturedVar()->getType()->isIntegralOrEnumerationType() &&
                    onlyReads(Closure.getLambdaCallOperator()->getBody(), Captured.getCapturedVar());
  return Entry->second;
}

std::vector<QualType> Program::kernelParameters(const Expr *Call) const {
  const auto Found = Launches.find(Call);
  return Found == Launches.end() ? std::vector<QualType>() : Found->second.parameterTypes();
}

} // namespace ferry::borrow
