#include "Borrow/Wording.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclCXX.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"

using namespace clang;

namespace ferry::borrow {

/// Returns the argument of a `preload`, as the user wrote it.
static std::string subjectOf(const CallExpr &Preload, const ASTContext &Context) {
  assert(Preload.getNumArgs() > 0 && "a preload's last argument is its data");
  const Expr &Argument = *Preload.getArg(Preload.getNumArgs() - 1);
  std::string Text = Lexer::getSourceText(CharSourceRange::getTokenRange(Argument.getSourceRange()),
                                          Context.getSourceManager(), Context.getLangOpts())
                         .str();
  llvm::raw_string_ostream Stream(Text);
  if (Text.empty()) // An argument that a macro has pieced together has no source text.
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

bool Wording::isNews(SourceLocation Where, const std::string &Subject) {
  const SourceManager &Sources = Context.getSourceManager();
  const SourceLocation Written = Sources.getExpansionLoc(Where);
  return Told.emplace(Sources.getFileID(Written), Sources.getExpansionLineNumber(Written), Subject).second;
}

void Wording::report(const Breach &Found) {
  assert(Found.How != Use::Pass && Found.How != Use::Launch && "handing data on breaks no rule");
  const std::string Subject = subjectOf(*Found.Broken.Call, Context);
  if (!isNews(Found.Where, Subject))
    return;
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

void Wording::report(const Advice &Given) {
  const std::string Subject = subjectOf(*Given.Preload, Context);
  if (!isNews(Given.Preload->getBeginLoc(), Subject))
    return;
  const bool InLoop = Given.TheKind == Advice::Kind::LeaveLoop;
  Report.remark(Given.Preload->getBeginLoc(),
                "'" + Subject +
                    (InLoop ? "' is staged anew in each iteration, though the host leaves it alone in between"
                            : "' could be staged earlier, so that its copy overlaps the host's work"),
                {Given.Before->getBeginLoc(), InLoop ? "stage it before this loop" : "stage it before this"});
}

} // namespace ferry::borrow
