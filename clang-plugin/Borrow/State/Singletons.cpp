#include "Borrow/State/Singletons.h"

using namespace clang;

namespace ferry::borrow {

/// How many pointers may lie between a static and its data.
static constexpr unsigned MaxOwners = 4;

const VarDecl *singletonOf(const Place *P, const CellMap &Cells) {
  SmallVector<const Place *, MaxOwners> Roots = {P->Root};
  for (size_t Next = 0; Next < Roots.size() && Next < MaxOwners; ++Next) {
    const VarDecl *Variable = Roots[Next]->variable();
    if (Variable && Variable->hasGlobalStorage() && (Next > 0 || Variable->isStaticLocal()))
      return Variable;
    if (Roots[Next]->is(Place::Kind::Heap))
      for (const Cell &C : Cells.cellsPointingInto(Roots[Next]))
        if (const VarDecl *Owner = C.Where->variable(); !Owner || Owner->hasGlobalStorage())
          Roots.push_back(C.Where->Root);
  }
  return nullptr;
}

static bool isInitializingStatic(const Frame &At) {
  const auto IsStatic = [](const Decl *D) { return isa<VarDecl>(D) && cast<VarDecl>(D)->isStaticLocal(); };
  for (const Stmt *S = At.Flow.Parents.getParent(At.Element); S; S = At.Flow.Parents.getParent(S))
    if (const auto *Declarations = dyn_cast<DeclStmt>(S); Declarations && llvm::any_of(Declarations->decls(), IsStatic))
      return true;
  return false;
}

bool mayBeSetUp(const Holding &H, const CallStack &Stack) {
  return llvm::any_of(Stack.callees(), [&](const Frame *Callee) {
    return (H.OfSingleton && Callee->IsConditional) || isInitializingStatic(*Callee);
  });
}

bool isOpenToAll(const Place *Handle, const CellMap &Cells, const CallStack &Stack) {
  if (const VarDecl *Global = Handle->variable(); Global && Global->isFileVarDecl())
    return !Global->getType().isConstQualified();
  // Other code would have to call the function that declares the static, which is unlikely while that function runs.
  const VarDecl *Owner = singletonOf(Handle, Cells);
  return Owner &&
         llvm::none_of(Stack.frames(), [&](const Frame *At) { return Owner->getDeclContext() == &At->Function; });
}

static void forgetNumbers(const Place *Root, CellMap &Cells, unsigned HopsLeft) {
  for (const Cell &C : Cells.cellsNear(Root))
    if (C.Held.Pointees.empty())
      Cells.erase(C.Where);
    else if (const Place *Owned = C.Held.single(); Owned && HopsLeft > 0 && Owned->Root->is(Place::Kind::Heap))
      forgetNumbers(Owned->Root, Cells, HopsLeft - 1);
}

void forgetNumbers(const Place *Static, CellMap &Cells) {
  assert(Static->is(Place::Kind::Variable) && "the numbers of a whole variable are forgotten");
  forgetNumbers(Static, Cells, MaxOwners);
}

} // namespace ferry::borrow
