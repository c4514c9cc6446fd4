#include "Launches/Algorithms.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTDiagnostic.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;

namespace ferry {

void checkAlgorithms(ArrayRef<Site> Sites, Reporter &Report) {
  for (const Site &S : Sites) {
    if (S.TheKind != Site::Kind::Algorithm)
      continue;
    const OptionalCall Call{.Where = S.location(), .Tag = S.Tag};
    const bool IsOptional = enumArgument<detail::Origin>(*S.Request, 0) == detail::Origin::standard;
    const auto Sparing = Report.sparing(ArrayRef(Call).take_front(IsOptional ? 1 : 0));
    const QualType Culprit = S.Request->getTemplateArgs()[2].getAsType();
    switch (enumArgument<detail::Unfit>(*S.Request, 1)) {
    case detail::Unfit::nothing:
      break;
    case detail::Unfit::iterator:
      Report.error(Message::SteppingIterator, S.location(), {}, Culprit);
      break;
    case detail::Unfit::packed_bits:
      Report.error(Message::PackedIterator, S.location(), {});
      break;
    case detail::Unfit::element:
      Report.error(Message::ElementNotPlain, S.location(), {}, Culprit);
      break;
    case detail::Unfit::arguments:
      Report.error(Message::AlgorithmArguments, S.location(), {});
    }
  }
}

namespace {

class LibraryAlgorithmFinder : public ConstDynamicRecursiveASTVisitor {
public:
  LibraryAlgorithmFinder(ASTContext &Context, Reporter &Report) : Context(Context), Report(Report) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool VisitCallExpr(const CallExpr *Call) override {
    const FunctionDecl *Callee = Call->getDirectCallee();
    // Both libraries keep these overloads in files whose paths have "pstl", which tells them from `make_tuple`.
    if (!Callee || !Callee->isInStdNamespace() || Call->getNumArgs() < 3 || !isParallel(Call->getArg(0)->getType()) ||
        !Context.getSourceManager().getFilename(Callee->getLocation()).contains("pstl"))
      return true;
    const OptionalCall Own{.Where = Call->getBeginLoc(), .Tag = Call};
    const auto Sparing = Report.sparing(Own);
    const bool IsOffered = lookUp<NamedDecl>(ferryNamespace(Context, {"standard"}), Callee->getName()) != nullptr;
    Report.error(IsOffered ? Message::AlgorithmTooEarly : Message::NoSuchAlgorithm, Own.Where, {}, Callee->getName());
    return true;
  }

private:
  static bool isParallel(QualType Policy) {
    const CXXRecordDecl *Class = Policy->getAsCXXRecordDecl();
    return Class && Class->getIdentifier() &&
           llvm::is_contained({"parallel_policy", "parallel_unsequenced_policy"}, Class->getName());
  }

  ASTContext &Context;
  Reporter &Report;
};

} // namespace

void warnOfLibraryAlgorithms(ASTContext &Context, Reporter &Report) {
  LibraryAlgorithmFinder Finder(Context, Report);
  for (const Decl *D : Context.getTranslationUnitDecl()->decls())
    if (!Context.getSourceManager().isInSystemHeader(D->getLocation()))
      Finder.TraverseDecl(D);
}

std::vector<OptionalCall> optionalCallsOf(Launch Made, ArrayRef<Site> Sites) {
  std::vector<OptionalCall> Calls;
  if (Made.origin() == detail::Origin::standard)
    for (const Site &S : Sites)
      if (S.Request == Made.Record)
        Calls.push_back({.Where = S.location(), .Tag = S.Tag});
  return Calls;
}

bool sendToHost(const llvm::DenseSet<const void *> &Tags, std::vector<Site> &Sites) {
  const auto Goes = [&](const Site &S) { return Tags.contains(S.Tag); };
  // Clang emits the code of templates only after the plugin has run.
  for (const Site &S : llvm::make_filter_range(Sites, Goes)) {
    const ASTContext &Context = S.Function->getASTContext();
    const SourceLocation Where = S.Function->getLocation();
    Stmt *Return = ReturnStmt::Create(Context, Where, new (Context) ImplicitValueInitExpr(S.Function->getReturnType()),
                                      /*NRVOCandidate=*/nullptr);
    S.Function->setBody(CompoundStmt::Create(Context, Return, {}, Where, Where));
  }
  return std::erase_if(Sites, Goes) != 0;
}

} // namespace ferry
