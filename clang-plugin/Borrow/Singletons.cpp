// Function-local statics, and what they point to. They outlive each call, and have a past that the analysis never saw.

#include "Borrow/Interpreter.h"

using namespace clang;

namespace ferry::borrow {

/// How many pointers may lie between a static and its data.
static constexpr unsigned MaxOwners = 4;

/// Has a cell once the initializer has run.
static const Place *guardOf(const VarDecl &Static, Places &Names) { return Names.root(Place::Kind::Heap, &Static, {}); }

bool Interpreter::startsInitializer(const VarDecl &Static) {
  Top->EarlierBreaches = Breaches.size();
  return !Now.Cells.find(guardOf(Static, Names));
}

/// Sizes and null pointers say nothing of an object that may have been in use for long.
static void forgetNumbers(Memory &Cells, const Place *Root, unsigned Hops) {
  for (const Cell &C : Cells.cellsNear(Root))
    if (C.Held.Targets.empty())
      Cells.erase(C.Where);
    else if (const Place *Owned = C.Held.single(); Owned && Hops > 0 && Owned->Root->is(Place::Kind::Heap))
      forgetNumbers(Cells, Owned->Root, Hops - 1);
}

/// This need not be the first call, so the initializer tells what points where, and little else.
void Interpreter::declareStatic(const VarDecl &Static) {
  Now.Cells.set(guardOf(Static, Names), Value::of(Numbers.constant(1)));
  if (Top != Bottom)
    Breaches.resize(Top->EarlierBreaches);
  if (Types.isPlain(Static.getType()) || !Static.getInit())
    return;
  initialize(renew(variable(Static)), Static.getType(), *Static.getInit());
  forgetNumbers(Now.Cells, variable(Static), MaxOwners);
  // What it staged may have been released since.
  if (Top != Bottom && !Bottom->Function->isMain())
    for (Holding &H : Now.Holdings)
      H.Forgiven |= singletonOf(H.Handle) == &Static;
}

const VarDecl *Interpreter::singletonOf(const Place *P) const {
  SmallVector<const Place *, MaxOwners> Roots = {P->Root};
  for (size_t Next = 0; Next < Roots.size() && Next < MaxOwners; ++Next) {
    const VarDecl *Variable = Roots[Next]->variable();
    if (Variable && Variable->hasGlobalStorage() && (Next > 0 || Variable->isStaticLocal()))
      return Variable;
    if (Roots[Next]->is(Place::Kind::Heap))
      for (const Cell &C : Now.Cells.cellsPointingInto(Roots[Next]))
        if (const VarDecl *Owner = C.Where->variable(); !Owner || Owner->hasGlobalStorage())
          Roots.push_back(C.Where->Root);
  }
  return nullptr;
}

bool Interpreter::mayBeLazySetUp(const Holding &H) const {
  for (const Frame *At = Top; At != Bottom; At = At->Caller)
    if (At->IsConditional)
      return H.OfSingleton;
  return false;
}

bool Interpreter::isOpenToAll(const Place *Handle) const {
  if (const VarDecl *Global = Handle->variable(); Global && Global->isFileVarDecl())
    return !Global->getType().isConstQualified();
  const VarDecl *Owner = singletonOf(Handle);
  for (const Frame *At = Top; At && Owner; At = At->Caller)
    if (Owner->getDeclContext() == At->Function)
      return false;
  return Owner != nullptr;
}

} // namespace ferry::borrow
