#include "DeviceParse/RefusedSyntax.h"

#include "Kernel/Markers.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/CodeGen/ModuleBuilder.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

using namespace clang;

namespace ferry {

static std::optional<Problem> problemWith(const Stmt &S, const ASTContext &Context) {
  if (isa<CXXTryStmt>(S))
    return Problem::TryBlock;
  if (isa<AddrLabelExpr>(S))
    return Problem::ComputedGoto;
  // Devices compute a `long double` as a `double`. That is good enough inside the standard library, but a user who
  // wrote `long double` would lose the precision in silence.
  const auto *E = dyn_cast<Expr>(&S);
  if (E && E->isPRValue() && !E->getType().isNull() && E->getType()->isSpecificBuiltinType(BuiltinType::LongDouble) &&
      !E->isValueDependent() && !E->isEvaluatable(Context))
    return Problem::WideFloat;
  // For AMD's GPUs Clang makes `__float128` a `double`, in constants too.
  if (E && E->isPRValue() && !E->getType().isNull() && E->getType()->isFloat128Type() &&
      &Context.getFloatTypeSemantics(E->getType()) != &llvm::APFloat::IEEEquad())
    return Problem::WideFloat;
  return std::nullopt;
}

/// Looks through the conversion of `nexttoward`'s second argument to `long double`. That conversion is exact, so the
/// answer does not depend on the type's width.
static const Stmt *withoutExactWidening(const Stmt &Parent, const Stmt *Child) {
  const auto *Call = dyn_cast<CallExpr>(&Parent);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(Child);
  if (!Callee || !Callee->getIdentifier() || !llvm::is_contained({"nexttoward", "nexttowardf"}, Callee->getName()) ||
      !Cast)
    return Child;
  const QualType From = Cast->getSubExpr()->getType();
  const bool IsExact = Cast->getCastKind() == CK_FloatingCast ||
                       (From->isIntegerType() && Callee->getASTContext().getIntWidth(From) <= 32);
  return IsExact ? Cast->getSubExpr() : Child;
}

/// Returns the first refused construct in `S`. It skips lambdas, whose bodies are marked as functions of their own.
static std::optional<std::pair<const Stmt *, Problem>> findRefused(const Stmt *S, const ASTContext &Context) {
  if (!S || isa<LambdaExpr, UnaryExprOrTypeTraitExpr, ConstantExpr>(S))
    return std::nullopt;
  if (const auto *Member = dyn_cast<CXXDefaultInitExpr>(S))
    return findRefused(Member->getExpr(), Context);
  if (const auto *Argument = dyn_cast<CXXDefaultArgExpr>(S))
    return findRefused(Argument->getExpr(), Context);
  if (const std::optional<Problem> Kind = problemWith(*S, Context))
    return std::pair(S, *Kind);
  for (const Stmt *Child : S->children())
    if (const auto Found = findRefused(withoutExactWidening(*S, Child), Context))
      return Found;
  return std::nullopt;
}

void markRefusedSyntax(CodeGenerator &Generator, const UserCode &User) {
  const ASTContext &Context = User.context();
  const SourceManager &Sources = Context.getSourceManager();
  for (llvm::Function &F : *Generator.GetModule()) {
    const Decl *Source = F.isDeclaration() ? nullptr : Generator.GetDeclForMangledName(F.getName());
    if (!Source || !F.getSubprogram() || !User.contains(Source->getLocation()))
      continue;
    auto Refused = findRefused(Source->getBody(), Context);
    if (const auto *Constructor = dyn_cast<CXXConstructorDecl>(Source); Constructor && Constructor->getDefinition())
      for (const CXXCtorInitializer *Member : cast<CXXConstructorDecl>(Constructor->getDefinition())->inits())
        Refused = Refused ? Refused : findRefused(Member->getInit(), Context);
    if (!Refused || (Refused->second == Problem::TryBlock && !User.contains(*Source))) // A library only cleans up.
      continue;
    const PresumedLoc Where = Sources.getPresumedLoc(Refused->first->getBeginLoc());
    llvm::IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Builder.SetCurrentDebugLocation(
        llvm::DILocation::get(F.getContext(), Where.getLine(), Where.getColumn(), F.getSubprogram()));
    createMarker(Builder, Marker::Refused, Builder.getVoidTy(),
                 Builder.getInt32(static_cast<uint32_t>(Refused->second)));
  }
}

} // namespace ferry
