#include "NeededFunctions.h"

#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"

#include "llvm/ADT/SetVector.h"

using namespace clang;

namespace ferry {
namespace {

class CalleeFinder : public ConstDynamicRecursiveASTVisitor {
public:
  CalleeFinder() {
    ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *E) override { return add(E->getDecl()); }
  bool VisitMemberExpr(const MemberExpr *E) override { return add(E->getMemberDecl()); }
  bool VisitCXXConstructExpr(const CXXConstructExpr *E) override {
    return add(E->getConstructor()) && add(E->getConstructor()->getParent()->getDestructor());
  }

  bool add(const Decl *D) {
    if (const auto *Function = dyn_cast_or_null<FunctionDecl>(D))
      Found.insert(Function);
    return true;
  }

  llvm::SetVector<const FunctionDecl *> Found;
};

StringRef outermostNamespace(const Decl &D) {
  StringRef Name;
  for (const DeclContext *Scope = D.getDeclContext(); Scope; Scope = Scope->getParent())
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(Scope))
      Name = Namespace->getName();
  return Name;
}

} // namespace

NeededFunctions::NeededFunctions(ArrayRef<Site> HostSites) {
  CalleeFinder Finder;
  for (const Site &S : HostSites)
    if (S.TheKind == Site::Kind::Launch) {
      Finder.add(Launch{S.Request}.method("thread"));
      Finder.add(Launch{S.Request}.callee());
    }
  for (size_t Next = 0; Next < Finder.Found.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    const FunctionDecl *Function = Finder.Found[Next];
    Names.insert(Function->getNameAsString());
    if (const StringRef Library = outermostNamespace(*Function); !Library.empty() && Library != "std")
      Libraries.insert(Library);
    if (const FunctionDecl *Definition = Function->getDefinition())
      Finder.TraverseDecl(Definition);
  }
}

bool NeededFunctions::mayNeed(const Decl &D) const {
  const FunctionDecl *Function = D.getAsFunction();
  // These are called without being named.
  if (!Function || isa<CXXConstructorDecl, CXXDestructorDecl, CXXConversionDecl>(Function))
    return true;
  return Libraries.contains(outermostNamespace(D)) || Names.contains(Function->getNameAsString());
}

} // namespace ferry
