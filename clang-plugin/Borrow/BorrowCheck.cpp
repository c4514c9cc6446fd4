#include "Borrow/BorrowCheck.h"

#include "Borrow/Interpreter.h"
#include "Borrow/Placement.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

#include "llvm/Pass.h"
#include "llvm/Support/Timer.h"

#include <set>

using namespace clang;

namespace ferry {

using namespace borrow;

/// What a `preload` was given, as it is written.
static std::string subjectOf(const CallExpr &Preload, const ASTContext &Context) {
  const Expr &Argument = *Preload.getArg(Preload.getNumArgs() - 1);
  std::string Text = Lexer::getSourceText(CharSourceRange::getTokenRange(Argument.getSourceRange()),
                                          Context.getSourceManager(), Context.getLangOpts())
                         .str();
  llvm::raw_string_ostream Stream(Text);
  if (Text.empty()) // A macro has pieced it together.
    Argument.printPretty(Stream, nullptr, Context.getPrintingPolicy());
  return Text;
}

static void addTrail(ArrayRef<CallSite> Trail, std::vector<Note> &Notes) {
  for (const CallSite &Site : Trail) {
    const auto *Method = dyn_cast<CXXMethodDecl>(Site.Callee);
    const bool IsLambda = Method && Method->getParent()->isLambda();
    Notes.push_back(
        {Site.Where, (IsLambda ? "the lambda" : "'" + Site.Callee->getNameAsString() + "'") + " is called here"});
  }
}

static void report(const Breach &Found, const ASTContext &Context, Reporter &Report) {
  const std::string Subject = subjectOf(*Found.Broken.Call, Context);
  std::vector<Note> Notes;
  addTrail(Found.Trail, Notes);
  Notes.push_back({Found.Broken.Call->getBeginLoc(), "'" + Subject + "' is staged here"});
  addTrail(Found.Broken.Trail, Notes);
  if (Found.How == Use::Destroy && Found.Owner)
    Notes.push_back({Found.Owner->getLocation(), "'" + Found.Owner->getNameAsString() + "' is declared here"});

  if (Found.How == Use::Destroy)
    Report.error(Message::HandleOutlives, Found.Where, Notes, Subject);
  else if (Found.How == Use::Reallocate)
    Report.error(Message::StagedReallocated, Found.Where, Notes, Subject);
  else
    Report.error(Message::StagedTouched, Found.Where, Notes, Subject, Found.How == Use::Write, Found.Broken.Mutable);
}

static void remark(const Advice &Given, const ASTContext &Context, Reporter &Report) {
  const std::string Subject = "'" + subjectOf(*Given.Preload, Context) + "'";
  const bool InLoop = Given.TheKind == Advice::Kind::LeaveLoop;
  Report.remark(Given.Preload->getBeginLoc(),
                Subject + (InLoop ? " is staged anew in each iteration, though the host leaves it alone in between"
                                  : " could be staged earlier, so that its copy overlaps the host's work"),
                {Given.Before->getBeginLoc(), InLoop ? "stage it before this loop" : "stage it before this"});
}

void checkBorrows(ASTContext &Context, ArrayRef<Site> Sites, LayoutBuilder &Layouts, bool WantsRemarks,
                  Reporter &Report) {
  if (llvm::none_of(Sites, [](const Site &S) { return S.TheKind == Site::Kind::Stage; }))
    return;
  const llvm::NamedRegionTimer Timed("borrow", "Borrow check", "ferry", "Ferry", llvm::TimePassesIsEnabled);
  Program Code(Context, Sites, Layouts);
  const SourceManager &Sources = Context.getSourceManager();

  // A line is met again in each iteration, caller and instance of a template.
  std::set<std::tuple<FileID, unsigned, std::string>> Told;
  const auto IsNews = [&](SourceLocation Where, const CallExpr &Preload) {
    const SourceLocation Written = Sources.getExpansionLoc(Where);
    return Told
        .emplace(Sources.getFileID(Written), Sources.getExpansionLineNumber(Written), subjectOf(Preload, Context))
        .second;
  };
  SmallVector<const FunctionDecl *> Functions(Code.stagers());
  llvm::sort(Functions, [&](const FunctionDecl *A, const FunctionDecl *B) {
    return Sources.isBeforeInTranslationUnit(A->getEndLoc(), B->getEndLoc());
  });
  for (const FunctionDecl *Function : Functions) {
    std::vector<Breach> Breaches;
    std::vector<Event> Events;
    Interpreter Machine(Code, Breaches, WantsRemarks ? &Events : nullptr);
    Machine.analyze(*Function);
    for (const Breach &Found : Breaches)
      if (IsNews(Found.Where, *Found.Broken.Call))
        report(Found, Context, Report);
    if (Breaches.empty())
      for (const Advice &Given : advisePlacement(*Function, Events, Code))
        if (IsNews(Given.Preload->getBeginLoc(), *Given.Preload))
          remark(Given, Context, Report);
  }
}

} // namespace ferry
