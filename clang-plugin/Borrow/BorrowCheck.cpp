#include "Borrow/BorrowCheck.h"

#include "Borrow/Placement.h"
#include "Borrow/Walk/Calls.h"
#include "Borrow/Wording.h"

#include "llvm/Pass.h"
#include "llvm/Support/Timer.h"

using namespace clang;

namespace ferry::borrow {

/// Checks one function, starting with nothing staged and with parameters that do not alias each other.
static void checkFunction(const FunctionDecl &Definition, Program &Code, bool WantsAdvice, FindingReporter &Report) {
  Terms Numbers;
  Places Names(Numbers);
  State Now;
  CallStack Stack;
  Memory Mem(Now, Stack, Names, Code.Types);
  Ledger Loans(Now, Stack, Report, /*KeepsEvents=*/WantsAdvice);
  CallFollower(Code, Now, Stack, Names, Mem, Loans).runOutermost(Definition);
  if (WantsAdvice && !Loans.hasFoundBreach())
    advisePlacement(Loans.events(), Code.graphOf(Definition).Parents, Report);
}

} // namespace ferry::borrow

namespace ferry {

void checkBorrows(ASTContext &Context, ArrayRef<Site> Sites, LayoutBuilder &Layouts, bool WantsRemarks,
                  Reporter &Report) {
  if (llvm::none_of(Sites, [](const Site &S) { return S.TheKind == Site::Kind::Stage; }))
    return;
  const llvm::NamedRegionTimer Timed("borrow", "Borrow check", "ferry", "Ferry", llvm::TimePassesIsEnabled);
  borrow::Program Code(Context, Sites, Layouts);
  borrow::Wording Words(Context, Report);
  for (const FunctionDecl *Function : Code.functionsToCheck())
    borrow::checkFunction(*Function, Code, WantsRemarks, Words);
}

} // namespace ferry
