#include "Sources/Definitions.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtOpenMP.h"
#include "clang/Basic/SourceManager.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StableHashing.h"
#include "llvm/Support/Path.h"

using namespace clang;

namespace ferry {
namespace {

bool isInSystemHeader(const Decl &D) { return D.getASTContext().getSourceManager().isInSystemHeader(D.getLocation()); }

struct ExportFinder : ConstDynamicRecursiveASTVisitor {
  ExportFinder() {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }
  bool TraverseStmt(const Stmt * /*S*/) override { return true; }
  bool TraverseDecl(const Decl *D) override {
    return !D || isInSystemHeader(*D) || ConstDynamicRecursiveASTVisitor::TraverseDecl(D);
  }
  bool VisitFunctionDecl(const FunctionDecl *F) override {
    if (F->doesThisDeclarationHaveABody() && !F->isTemplated() && F->isExternallyVisible() &&
        !isDiscardableGVALinkage(F->getASTContext().GetGVALinkageForFunction(F)))
      Found.push_back(F);
    return true;
  }
  std::vector<const FunctionDecl *> Found;
};

/// Takes in whatever a macro could change of what a function computes. It leaves out texts, which may name the file.
struct ContentsHasher : ConstDynamicRecursiveASTVisitor {
  ContentsHasher(const ASTContext &Context, llvm::SetVector<const FunctionDecl *> &Callees)
      : Context(Context), Callees(Callees) {
    ShouldWalkTypesOfTypeLocs = false;
  }

  void add(uint64_t Word) { Hash = llvm::stable_hash_combine(Hash, Word); }
  void add(const llvm::APInt &Number) {
    add(llvm::stable_hash_combine(ArrayRef(Number.getRawData(), Number.getNumWords())));
  }
  void add(QualType Type) {
    if (const auto *Builtin = Type->getAs<BuiltinType>())
      add(Builtin->getKind());
    else if (!Type->isDependentType() && !Type->isIncompleteType() && Type->isObjectType() &&
             Type->isConstantSizeType() && !Type->isUndeducedType() &&
             !Type->getPointeeOrArrayElementType()->isCharType())
      add(Context.getTypeSize(Type));
  }

  void follow(const ValueDecl *Named) {
    if (const IdentifierInfo *Name = Named->getIdentifier())
      add(llvm::xxh3_64bits(Name->getName()));
    const auto *Variable = dyn_cast<VarDecl>(Named);
    if (const auto *Function = dyn_cast<FunctionDecl>(Named);
        Function && Function->hasBody() && !isInSystemHeader(*Function))
      Callees.insert(Function->getDefinition());
    else if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(Named))
      add(Enumerator->getInitVal());
    else if (const auto *Field = dyn_cast<FieldDecl>(Named); Field && !Field->isTemplated())
      add(Context.getFieldOffset(Field));
    else if (Variable && Variable->hasGlobalStorage() && Variable->getType().isConstant(Context) &&
             Constants.insert(Variable).second)
      TraverseStmt(Variable->getAnyInitializer());
  }

  /// Kernels ignore OpenMP's pragmas, so they may differ.
  bool dataTraverseStmtPre(const Stmt *S) override {
    const auto *Directive = dyn_cast<OMPExecutableDirective>(S);
    if (Directive && Directive->hasAssociatedStmt())
      TraverseStmt(Directive->getRawStmt());
    return !Directive && !isa<PredefinedExpr>(S);
  }

  bool VisitStmt(const Stmt *S) override {
    if (!isa<ImplicitCastExpr, FullExpr, ParenExpr, AttributedStmt>(S))
      add(S->getStmtClass());
    if (const auto *E = dyn_cast<Expr>(S);
        E && !E->getType().isNull() && !isa<ImplicitCastExpr, FullExpr, ParenExpr>(E))
      add(E->getType());
    if (const auto *Integer = dyn_cast<IntegerLiteral>(S))
      add(Integer->getValue());
    else if (const auto *Float = dyn_cast<FloatingLiteral>(S))
      add(Float->getValue().bitcastToAPInt());
    else if (const auto *Character = dyn_cast<CharacterLiteral>(S))
      add(Character->getValue());
    else if (const auto *Truth = dyn_cast<CXXBoolLiteralExpr>(S))
      add(Truth->getValue());
    else if (const auto *Binary = dyn_cast<BinaryOperator>(S))
      add(Binary->getOpcode());
    else if (const auto *Unary = dyn_cast<UnaryOperator>(S))
      add(Unary->getOpcode());
    else if (const auto *Size = dyn_cast<UnaryExprOrTypeTraitExpr>(S))
      add(Size->getTypeOfArgument());
    else if (const auto *Reference = dyn_cast<DeclRefExpr>(S))
      follow(Reference->getDecl());
    else if (const auto *Member = dyn_cast<MemberExpr>(S))
      follow(Member->getMemberDecl());
    else if (const auto *Construction = dyn_cast<CXXConstructExpr>(S))
      follow(Construction->getConstructor());
    return true;
  }
  bool VisitVarDecl(const VarDecl *Variable) override {
    add(Variable->getType());
    return true;
  }

  const ASTContext &Context;
  llvm::SetVector<const FunctionDecl *> &Callees;
  llvm::SmallPtrSet<const VarDecl *, 8> Constants;
  llvm::stable_hash Hash = 0;
};

} // namespace

std::vector<const FunctionDecl *> exportedFunctionsOf(const ASTContext &Context) {
  ExportFinder Finder;
  // What a precompiled header holds is not the file's own, and would be slow to load.
  for (const Decl *D : Context.getTranslationUnitDecl()->noload_decls())
    Finder.TraverseDecl(D);
  return std::move(Finder.Found);
}

uint64_t nameHashOf(const FunctionDecl &Function) {
  const SourceManager &Sources = Function.getASTContext().getSourceManager();
  const StringRef File = Sources.getNonBuiltinFilenameForID(Sources.getMainFileID()).value_or("");
  return llvm::stable_hash_combine(llvm::xxh3_64bits(llvm::sys::path::filename(File)),
                                   llvm::xxh3_64bits(Function.getIdentifier() ? Function.getName() : ""),
                                   Function.getNumParams());
}

void hashDefinitions(std::vector<const FunctionDecl *> Roots,
                     llvm::function_ref<void(const FunctionDecl &, abi::DefinitionHash)> Visit) {
  llvm::SetVector<const FunctionDecl *> All(Roots.begin(), Roots.end());
  for (size_t Next = 0; Next < All.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    const FunctionDecl &Function = *All[Next];
    ContentsHasher Hasher(Function.getASTContext(), All);
    Hasher.TraverseDecl(&Function);
    Visit(Function, {.name = nameHashOf(Function), .contents = Hasher.Hash});
  }
}

} // namespace ferry
