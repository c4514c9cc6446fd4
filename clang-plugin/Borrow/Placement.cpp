#include "Borrow/Placement.h"

#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace ferry::borrow {

static bool isLoop(const Stmt *S) { return isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(S); }

/// Enough for a copy to hide behind: a loop, or a call of the user's own function.
static bool isWork(const Stmt *S) {
  const auto *Call = dyn_cast<CallExpr>(S);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee)
    return isLoop(S);
  return libraryOf(*Callee) == Library::None && Callee->getBuiltinID() == 0 && !Callee->isExternC() &&
         (!Callee->hasBody() || contains(Callee->getBody(), isLoop));
}

namespace {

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
    // Another function can name a global without being given it.
    IsShared = llvm::any_of(Staged, [](const Place *P) { return P->variable() && !P->variable()->hasLocalStorage(); });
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
  [[nodiscard]] bool hinders(const Event &E, const llvm::SmallPtrSetImpl<const Place *> &Staged) const {
    const auto Meets = [&](const Place *Target) {
      return Target->startsWith(E.Used) || overlap(E.Used, Target, Reach::Deep) != Overlap::None;
    };
    if (E.How == Use::Read)
      return Subject.Mutable && llvm::any_of(Staged, [&](const Place *Target) {
               return overlap(E.Used, Target, Reach::Deep) != Overlap::None;
             });
    if (E.How == Use::Launch && Subject.Mutable)
      return false;
    const bool ChangesName = !E.Used->Parent && E.How != Use::Launch && Named.contains(E.Used->variable());
    return ChangesName || llvm::any_of(Staged, Meets);
  }

  /// Whether the `preload` in `Own` must stay after, or inside, `Other`.
  [[nodiscard]] bool stops(const Stmt *Other, const Stmt *Own) const {
    return contains(Other, [&](const Stmt *S) {
      if (const auto *Declarations = dyn_cast<DeclStmt>(S); Declarations && S != Own)
        if (llvm::any_of(Declarations->decls(), [&](const Decl *D) { return Named.contains(D); }))
          return true;
      return Hindrances.contains(S) || (IsShared && isa<CallExpr>(S) && isWork(S));
    });
  }

  const Loan &Subject;
  const ParentMap &Parents;
  llvm::SmallPtrSet<const Decl *, 4> Named;
  llvm::SmallPtrSet<const Stmt *, 16> Hindrances;
  bool IsShared = false;
};

} // namespace

std::vector<Advice> advisePlacement(const FunctionDecl &Function, ArrayRef<Event> Events, Program &Code) {
  llvm::SmallSetVector<const Loan *, 8> Own;
  for (const Event &E : Events)
    if (E.Staging && E.Staging->Trail.empty())
      Own.insert(E.Staging);
  std::vector<Advice> Found;
  for (const Loan *Subject : Own)
    if (const std::optional<Advice> Given = Adviser(*Subject, Events, Code.graphOf(Function).Parents).advise())
      Found.push_back(*Given);
  return Found;
}

} // namespace ferry::borrow
