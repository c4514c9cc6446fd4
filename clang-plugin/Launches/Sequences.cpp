#include "Launches/Sequences.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"

using namespace clang;

namespace ferry {

/// Allows what makes shapes, spans and regions: Ferry's functions, constant expressions, and accessors such as `size`.
static bool isQuick(const FunctionDecl *Callee) {
  if (!Callee)
    return false;
  const auto *Method = dyn_cast<CXXMethodDecl>(Callee);
  return Callee->isConstexpr() || Callee->isTrivial() || (Method && Method->isConst() && Method->isInlined()) ||
         ferryNamespace(Callee->getASTContext(), {})->Encloses(Callee->getDeclContext());
}

static bool isQuick(const Stmt *S) {
  if (const auto *Lambda = dyn_cast_or_null<LambdaExpr>(S))
    return llvm::all_of(Lambda->capture_inits(), [](const Expr *Capture) { return isQuick(Capture); });
  if (const auto *Call = dyn_cast_or_null<CallExpr>(S); Call && !isQuick(Call->getDirectCallee()))
    return false;
  if (const auto *Made = dyn_cast_or_null<CXXConstructExpr>(S); Made && !isQuick(Made->getConstructor()))
    return false;
  return !S || (!isa<StmtExpr, CoroutineSuspendExpr>(S) &&
                llvm::all_of(S->children(), [](const Stmt *Child) { return isQuick(Child); }));
}

std::vector<SiteRun> findSequences(ArrayRef<Site> Sites) {
  // A call that may make several launches has no place in a sequence.
  llvm::DenseMap<const Expr *, unsigned> Counts;
  for (const Site &S : Sites)
    Counts[S.Call] += S.TheKind == Site::Kind::Launch ? 1 : 0;
  llvm::MapVector<const Expr *, uint32_t> Launches;
  for (const auto &[Number, S] : llvm::enumerate(Sites))
    if (S.TheKind == Site::Kind::Launch && S.Call && Counts[S.Call] == 1)
      Launches[S.Call] = Number;

  llvm::MapVector<uint32_t, uint32_t> Next;
  llvm::DenseSet<uint32_t> Followers;
  for (const auto &[Call, Number] : Launches)
    if (const auto *Before = dyn_cast_or_null<Expr>(Sites[Number].Previous))
      if (const auto *Found = Launches.find(Before->IgnoreImplicit()); Found != Launches.end() && isQuick(Call)) {
        Next[Found->second] = Number;
        Followers.insert(Number);
      }

  std::vector<SiteRun> Runs;
  for (const uint32_t First : llvm::make_first_range(Next))
    if (!Followers.contains(First))
      for (Runs.push_back({First}); Next.contains(Runs.back().back());)
        Runs.back().push_back(Next.lookup(Runs.back().back()));
  return Runs;
}

} // namespace ferry
