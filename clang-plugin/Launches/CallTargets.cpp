#include "Launches/CallTargets.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/Mangle.h"

using namespace clang;

namespace ferry {

std::string calleeKey(QualType Function, const ASTContext &Context) {
  return Context.getFunctionTypeWithExceptionSpec(Function.getCanonicalType(), EST_None).getAsString();
}

namespace {

std::string methodKey(const CXXMethodDecl &Method) {
  return Method.getQualifiedNameAsString() + " " + calleeKey(Method.getType(), Method.getASTContext());
}

class TargetFinder : public ConstDynamicRecursiveASTVisitor {
public:
  TargetFinder() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseNamespaceDecl(const NamespaceDecl *D) override {
    return (D->getParent()->isTranslationUnit() && llvm::is_contained({"std", "__gnu_cxx", "ferry"}, D->getName())) ||
           ConstDynamicRecursiveASTVisitor::TraverseNamespaceDecl(D);
  }

  bool VisitCXXRecordDecl(const CXXRecordDecl *Class) override {
    if (!Class->isCompleteDefinition() || Class->isDependentContext() || !Class->isPolymorphic() ||
        Class->isAbstract() || !Seen.insert(Class).second)
      return true;
    const auto AddMethods = [&](const CXXRecordDecl *Base) {
      for (const CXXMethodDecl *Method : Base->methods())
        if (Method->isVirtual())
          Found.emplace(methodKey(*Method), CallTarget{Method->getCorrespondingMethodInClass(Class), Class});
      return true;
    };
    return AddMethods(Class) && Class->forallBases(AddMethods);
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    Callees.insert(Call->getCallee()->IgnoreParenImpCasts());
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override {
    const auto *Function = dyn_cast<FunctionDecl>(E->getDecl());
    const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Function);
    if (Function && !Callees.erase(E) && !E->isNonOdrUse() && Function->isUsed() && !Function->isTemplated() &&
        !Function->isImmediateFunction() && !(Method && Method->isImplicitObjectMemberFunction()) &&
        Seen.insert(Function->getCanonicalDecl()).second)
      Found.emplace(calleeKey(Function->getType(), Function->getASTContext()),
                    CallTarget{Function->getCanonicalDecl()});
    return true;
  }

  CallTargets Found;

private:
  llvm::SmallPtrSet<const Expr *, 8> Callees;
  llvm::SmallPtrSet<const Decl *, 8> Seen;
};

} // namespace

CallTargets findCallTargets(const ASTContext &Context) {
  TargetFinder Finder;
  Finder.TraverseAST(Context);
  return std::move(Finder.Found);
}

std::string calleeKey(const CallExpr &Call, const ASTContext &Context) {
  if (Call.isInstantiationDependent())
    return {};
  if (!Call.getDirectCallee()) {
    const QualType Callee = Call.getCallee()->getType();
    return Callee->isFunctionPointerType() ? calleeKey(Callee->getPointeeType(), Context) : "";
  }
  const auto *Method = dyn_cast<CXXMethodDecl>(Call.getDirectCallee());
  const auto *Member = dyn_cast<MemberExpr>(Call.getCallee()->IgnoreParens());
  if (!Method || !Method->isVirtual() || (Member && Member->hasQualifier()))
    return {};
  return methodKey(*Method);
}

std::string virtualTableSymbol(const CXXRecordDecl &Class) {
  std::string Symbol;
  llvm::raw_string_ostream Stream(Symbol);
  std::unique_ptr<MangleContext>(Class.getASTContext().createMangleContext())->mangleCXXVTable(&Class, Stream);
  return Symbol;
}

} // namespace ferry
