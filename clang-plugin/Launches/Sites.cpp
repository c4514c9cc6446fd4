#include "Launches/Sites.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;

namespace ferry {

NamespaceDecl *ferryNamespace(ASTContext &Context, ArrayRef<StringRef> Path) {
  auto *Scope = lookUp<NamespaceDecl>(Context.getTranslationUnitDecl(), "ferry");
  for (const StringRef Name : Path)
    Scope = lookUp<NamespaceDecl>(Scope, Name);
  return Scope;
}

static ClassTemplateSpecializationDecl *specializationOf(QualType Type) {
  return dyn_cast_or_null<ClassTemplateSpecializationDecl>(Type->getAsCXXRecordDecl());
}

std::vector<QualType> listedTypes(QualType List) {
  std::vector<QualType> Types;
  for (const TemplateArgument &Argument : specializationOf(List)->getTemplateArgs()[0].pack_elements())
    Types.push_back(Argument.getAsType());
  return Types;
}

SourceLocation Site::location() const { return Call ? Call->getBeginLoc() : Function->getPointOfInstantiation(); }

ArrayRef<const Expr *> Site::lastArguments(size_t Count) const {
  return Call ? ArrayRef(Call->getArgs(), Call->getNumArgs()).take_back(Count) : ArrayRef<const Expr *>();
}

std::vector<const Expr *> Site::argumentsPassedOn() const {
  std::vector<const Expr *> Arguments;
  if (Step && Call)
    for (const TemplateArgument &Position : Step->getTemplateArgs()[1].pack_elements())
      Arguments.push_back(Call->getArg(Position.getAsIntegral().getZExtValue()));
  return Arguments;
}

/// A site's tag is also the last template argument of the function that the user called.
static const Type *tagOf(const FunctionDecl &Function) {
  const TemplateArgumentList *Arguments = Function.getTemplateSpecializationArgs();
  if (!Arguments || Arguments->asArray().back().getKind() != TemplateArgument::Type)
    return nullptr;
  return Arguments->asArray().back().getAsType().getCanonicalType().getTypePtr();
}

std::vector<Site> findSites(ASTContext &Context) {
  std::vector<Site> Sites;
  const auto *Template = lookUp<FunctionTemplateDecl>(ferryNamespace(Context, {"detail"}), "site");
  if (!Template)
    return Sites;
  for (FunctionDecl *Function : Template->specializations()) {
    ClassTemplateSpecializationDecl *Request =
        specializationOf(Function->getTemplateSpecializationArgs()->get(0).getAsType());
    const auto Kind = llvm::StringSwitch<Site::Kind>(Request->getName())
                          .Case("Launch", Site::Kind::Launch)
                          .Case("Stage", Site::Kind::Stage)
                          .Case("LibraryCall", Site::Kind::LibraryCall)
                          .Case("Algorithm", Site::Kind::Algorithm)
                          .Default(Site::Kind::Mismatch);
    Site &S = Sites.emplace_back(Kind, Function, Request, tagOf(*Function), nullptr);
    if (const auto *Step = specializationOf(QualType(S.Tag, 0)); Step->getName() == "Step") {
      S.Step = Step;
      S.Tag = Step->getTemplateArgs()[0].getAsType().getCanonicalType().getTypePtr();
    }
  }
  return Sites;
}

namespace {

class CallFinder : public ConstDynamicRecursiveASTVisitor {
public:
  CallFinder(ASTContext &Context, MutableArrayRef<Site> Sites)
      : Ferry(ferryNamespace(Context, {})), Standard(ferryNamespace(Context, {"standard"})) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
    ShouldWalkTypesOfTypeLocs = false;
    for (Site &S : Sites)
      Missing[S.Tag].push_back(&S);
  }

  bool VisitCompoundStmt(const CompoundStmt *Block) override {
    for (const auto &[Before, Statement] :
         llvm::zip(Block->body(), llvm::drop_begin(Block->body(), !Block->body_empty())))
      if (const auto *Full = dyn_cast<Expr>(Statement); Full && isa<CallExpr>(Full->IgnoreImplicit()))
        Previous[Full->IgnoreImplicit()] = Before;
    return true;
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    const FunctionDecl *Callee = Call->getDirectCallee();
    if (!Callee || !(Callee->getDeclContext()->Equals(Ferry) || Callee->getDeclContext()->Equals(Standard)))
      return true;
    if (const auto Found = Missing.find(tagOf(*Callee)); Found != Missing.end()) {
      for (Site *S : Found->second) {
        S->Call = Call;
        S->Previous = Previous.lookup(Call);
      }
      Missing.erase(Found);
    }
    return !Missing.empty();
  }

private:
  const NamespaceDecl *Ferry, *Standard;
  llvm::DenseMap<const Type *, SmallVector<Site *, 1>> Missing;
  llvm::DenseMap<const Expr *, const Stmt *> Previous;
};

const FunctionDecl *findOperatorCall(const Stmt *S) {
  if (const auto *Call = dyn_cast<CXXOperatorCallExpr>(S))
    return Call->getDirectCallee();
  for (const Stmt *Child : S->children())
    if (const FunctionDecl *Found = Child ? findOperatorCall(Child) : nullptr)
      return Found;
  return nullptr;
}

} // namespace

std::vector<Site> withCalls(ASTContext &Context, std::vector<Site> Sites) {
  if (Sites.empty())
    return Sites;
  CallFinder Finder(Context, Sites);
  // System headers are most of a file, and seldom launch, so they come last.
  for (const bool InSystemHeader : {false, true})
    for (const Decl *D : Context.getTranslationUnitDecl()->decls())
      if (Context.getSourceManager().isInSystemHeader(D->getLocation()) == InSystemHeader && !Finder.TraverseDecl(D))
        return Sites;
  return Sites;
}

/// Returns null unless the type is a `ferry::detail::Named`.
static const ClassTemplateSpecializationDecl *asNamed(QualType Body) {
  const auto *Class = specializationOf(Body);
  return Class && Class->getName() == "Named" &&
                 Class->getDeclContext()->Equals(ferryNamespace(Class->getASTContext(), {"detail"}))
             ? Class
             : nullptr;
}

const FunctionDecl *declaredKernel(QualType Body) {
  const CXXRecordDecl *Class = Body->getAsCXXRecordDecl();
  if (!Class)
    return nullptr;
  const ASTContext &Context = Class->getASTContext();
  if (const auto *Named = asNamed(Body)) {
    const TemplateArgument &Argument = Named->getTemplateArgs()[0];
    return Argument.getKind() == TemplateArgument::Declaration ? dyn_cast<FunctionDecl>(Argument.getAsDecl()) : nullptr;
  }
  const DeclContext::lookup_result Operators = Class->lookup(Context.DeclarationNames.getCXXOperatorName(OO_Call));
  return Operators.isSingleResult() ? dyn_cast<FunctionDecl>(Operators.front()) : nullptr;
}

detail::Origin Launch::origin() const {
  const auto *Named = asNamed(bodyType());
  return Named ? enumArgument<detail::Origin>(*Named, 1) : detail::Origin::user;
}

detail::Devices Launch::devices() const {
  const auto *Named = asNamed(bodyType());
  return Named ? enumArgument<detail::Devices>(*Named, 2) : detail::Devices::all;
}

const FunctionDecl *Launch::callee() const {
  if (const FunctionDecl *Declared = declaredKernel(bodyType()))
    return Declared;
  for (const FunctionDecl *Call : lookUp<FunctionTemplateDecl>(Record, "call")->specializations())
    if (Call->hasBody())
      return findOperatorCall(Call->getBody());
  return nullptr;
}

} // namespace ferry
