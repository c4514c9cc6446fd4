#include "Borrow/State/Ledger.h"

#include "Borrow/State/Singletons.h"

using namespace clang;

namespace ferry::borrow {

const Loan &Ledger::open(const Term *Name, const CallExpr &Preload, bool Mutable) {
  const Loan &Opened = Loans.try_emplace(Name, Loan{&Preload, Mutable, Stack.trail()}).first->second;
  assert(Opened.Call == &Preload && "two calls of preload must have two names");
  return Opened;
}

void Ledger::hold(const Loan &Origin, const Place *Handle, const Value &Array) {
  for (const Place *Data : Array.Pointees) {
    Now.Holdings.push_back({.Handle = Handle,
                            .Data = Data,
                            .Origin = &Origin,
                            .Choice = Array.single() ? nullptr : Array.Choice,
                            .OfSingleton = singletonOf(Data, Now.Cells) != nullptr});
    record(Data, Use::Pass, &Origin);
  }
}

void Ledger::record(const Place *Used, Use How, const Loan *Staging) {
  if (!KeepsEvents || Stack.IsUnwinding)
    return;
  // A kernel cannot write what `preload` holds, so such a launch is no reason to stage that data again.
  const auto HoldsForReading = [&](const Holding &H) {
    return !H.Origin->Mutable && (H.Data->startsWith(Used) || Used->startsWith(H.Data));
  };
  if (How != Use::Launch || llvm::none_of(Now.Holdings, HoldsForReading))
    Events.push_back({Stack.outermost().Current, Used, How, Staging});
}

/// Whether there is a path on which `Address` certainly lies in the data of `H`.
static bool hits(const Value &Address, Coverage Covered, const Holding &H) {
  // Two choices among the same arrays, as of a front and a back buffer, need not pick the same one.
  if (H.Choice && Address.Pointees.size() > 1 && (H.Choice != Address.Choice || H.Choice->Birth >= H.StaleFrom))
    return false;
  return llvm::any_of(Address.Pointees, [&](const Place *Used) {
    return overlap(Used, H.Data, Covered, H.StaleFrom) == Overlap::Certain;
  });
}

void Ledger::touch(const Value &Address, Use How, Coverage Covered) {
  for (const Place *Used : Address.Pointees)
    record(Used, How, nullptr);
  if (How == Use::Pass || How == Use::Launch)
    return;
  for (Holding &H : Now.Holdings) {
    const bool IsAllowed = How == Use::Read && !H.Origin->Mutable;
    if (IsAllowed || H.Forgiven || !hits(Address, Covered, H) || mayBeSetUp(H, Stack))
      continue;
    H.Forgiven = How == Use::Destroy; // Once the data is gone, one error is enough.
    if (Stack.IsUnwinding)
      continue;
    HasFoundBreach = true;
    Report.report(Breach{.How = How,
                         .Where = Stack.top().Where,
                         .Trail = Stack.trail(),
                         .Broken = *H.Origin,
                         .Owner = H.Data->belongsTo(H.Data->Root) ? H.Data->variable() : nullptr});
  }
}

void Ledger::release(const Value &Owner) {
  // A release at an unknown subscript, as in a loop over handles, only forgives. That silences the path that skips the
  // loop as well, which would keep the holdings if they were removed here.
  if (const Place *Only = Owner.single(); Only && !Owner.Choice && Only->isFixed())
    releaseIf([&](const Holding &H) { return H.Handle->belongsTo(Only); });
  forgive(Owner);
}

void Ledger::releaseIf(Filter Which) { llvm::erase_if(Now.Holdings, Which); }

void Ledger::forgive(const Value &Owner) {
  for (const Place *P : Owner.Pointees) {
    forgiveIf([&](const Holding &H) {
      return H.Handle->startsWith(P) || overlap(P, H.Handle, Coverage::Deep) != Overlap::None;
    });
    // In `boxes[k]->release()`, the pointer at the unknown subscript may be any of those in its array.
    for (; P->Parent && !P->isFixed(); P = P->Parent)
      for (const Cell &C : P->is(Place::Kind::Pointee) ? Now.Cells.cellsNear(P) : CellMap::Cells())
        if (overlap(P->Parent, C.Where, Coverage::Shallow) != Overlap::None)
          for (const Place *Box : C.Held.Pointees)
            forgiveIf([&](const Holding &H) { return H.Handle->startsWith(Box); });
  }
}

void Ledger::forgiveIf(Filter Which) {
  for (Holding &H : Now.Holdings)
    H.Forgiven = H.Forgiven || Which(H);
}

void Ledger::forgiveGlobalHandles() {
  forgiveIf([&](const Holding &H) { return isOpenToAll(H.Handle, Now.Cells, Stack); });
}

} // namespace ferry::borrow
