#include "Borrow/Placement.h"

#include "Borrow/Source/Roles.h"

#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"

using namespace clang;

namespace ferry::borrow {

static bool isLoop(const Stmt *S) { return isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(S); }

/// Whether a statement may take long enough for a copy to overlap it: a loop, or a call of a function of the user's
/// that may hold one.
static bool isWork(const Stmt *S) {
  const auto *Call = dyn_cast<CallExpr>(S);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee)
    return isLoop(S);
  return libraryOf(*Callee) == Library::None && Callee->getBuiltinID() == 0 && !Callee->isExternC() &&
         (!Callee->hasBody() || contains(Callee->getBody(), isLoop));
}

namespace {

/// Finds the best place for one `preload`. It can move up past each statement that leaves its data alone.
class Adviser {
public:
  Adviser(const Loan &Subject, ArrayRef<Event> Events, const ParentMap &Parents) : Subject(Subject), Parents(Parents) {
    contains(Subject.Call, [&](const Stmt *S) {
      if (const auto *Name = dyn_cast<DeclRefExpr>(S))
        Named.insert(Name->getDecl());
      return false;
    });
    llvm::SmallPtrSet<const Place *, 4> Staged;
    for (const Event &E : Events)
      if (E.Staging == &Subject)
        Staged.insert(E.Used);
    for (const Event &E : Events)
      if (E.Staging != &Subject && hinders(E, Staged))
        Hindrances.insert(E.During);
    IsGlobal = llvm::any_of(Staged, [](const Place *P) { return P->variable() && !P->variable()->hasLocalStorage(); });
  }

  [[nodiscard]] std::optional<Advice> advise() const {
    const Stmt *Own = Subject.Call;
    while (isa_and_nonnull<Expr>(Own) && !isa<AbstractConditionalOperator>(Own))
      Own = Parents.getParent(Own);
    const auto *Block =
        isa_and_nonnull<DeclStmt>(Own) ? dyn_cast_or_null<CompoundStmt>(Parents.getParent(Own)) : nullptr;
    if (!Block)
      return std::nullopt;

    const Stmt *Outermost = nullptr;
    for (const Stmt *Around = Block; Around && (isa<CompoundStmt>(Around) || isLoop(Around)) && !stops(Around, Own);
         Around = Parents.getParent(Around))
      Outermost = isLoop(Around) ? Around : Outermost;
    if (Outermost)
      return Advice{Advice::Kind::LeaveLoop, Subject.Call, Outermost};

    const Stmt *Earliest = nullptr;
    for (const auto *At = llvm::find(Block->body(), Own); At != Block->body_begin();) {
      const Stmt *Previous = *--At;
      if (stops(Previous, Own) || contains(Previous, [](const Stmt *S) {
            return isa<ReturnStmt, GotoStmt, LabelStmt, SwitchCase, CXXThrowExpr, ContinueStmt, BreakStmt>(S);
          }))
        break;
      Earliest = contains(Previous, isWork) ? Previous : Earliest;
    }
    return Earliest ? std::optional(Advice{Advice::Kind::ComeEarlier, Subject.Call, Earliest}) : std::nullopt;
  }

private:
  /// Whether the event would break the loan, or change what is staged, if the `preload` came before it.
  [[nodiscard]] bool hinders(const Event &E, const llvm::SmallPtrSetImpl<const Place *> &Staged) const {
    const auto Meets = [&](const Place *Data) {
      return Data->startsWith(E.Used) || overlap(E.Used, Data, Coverage::Deep) != Overlap::None;
    };
    if (E.How == Use::Read)
      return Subject.Mutable && llvm::any_of(Staged, [&](const Place *Data) {
               return overlap(E.Used, Data, Coverage::Deep) != Overlap::None;
             });
    if (E.How == Use::Launch && Subject.Mutable)
      return false;
    const bool ChangesName = !E.Used->Parent && E.How != Use::Launch && Named.contains(E.Used->variable());
    return ChangesName || llvm::any_of(Staged, Meets);
  }

  /// Whether `Own`, the statement that declares the handle, must stay after `Other` or inside it.
  [[nodiscard]] bool stops(const Stmt *Other, const Stmt *Own) const {
    return contains(Other, [&](const Stmt *S) {
      if (const auto *Declarations = dyn_cast<DeclStmt>(S); Declarations && S != Own)
        if (llvm::any_of(Declarations->decls(), [&](const Decl *D) { return Named.contains(D); }))
          return true;
      return Hindrances.contains(S) || (IsGlobal && isa<CallExpr>(S) && isWork(S));
    });
  }

  const Loan &Subject;
  const ParentMap &Parents;
  /// The variables that the arguments of the `preload` name.
  llvm::SmallPtrSet<const Decl *, 4> Named;
  /// The statements and expressions during which a hindering event happens.
  llvm::SmallPtrSet<const Stmt *, 16> Hindrances;
  /// Whether the data is a global's, which any function may use without being given it.
  bool IsGlobal = false;
};

} // namespace

void advisePlacement(ArrayRef<Event> Events, const ParentMap &Parents, FindingReporter &Report) {
  llvm::SmallSetVector<const Loan *, 8> Own;
  for (const Event &E : Events)
    if (E.Staging && E.Staging->Trail.empty())
      Own.insert(E.Staging);
  for (const Loan *Subject : Own)
    if (const std::optional<Advice> Given = Adviser(*Subject, Events, Parents).advise())
      Report.report(*Given);
}

} // namespace ferry::borrow
