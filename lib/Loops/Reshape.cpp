#include "Loops/Reshape.h"

#include "Kernel/Columns.h"
#include "Loops/Abreast.h"
#include "Loops/Addresses.h"
#include "Loops/Bins.h"
#include "Loops/Colliding.h"
#include "Loops/Order.h"
#include "Loops/Spread.h"
#include "Loops/Stream.h"
#include "Loops/Tidy.h"
#include "Loops/Tile.h"
#include "Loops/Widen.h"

using namespace llvm;

namespace ferry {

/// Each helper below adds the forms that apply, best first.
static void addGridForms(Draft &D) {
  const bool IsWidened = widen(D);
  if (IsWidened)
    tidyAfterWidening(D);
  const bool IsTurned = chooseOrder(D, /*IsAlternative=*/!IsWidened);
  addGathered(D);
  if (!addBins(D)) {
    addTiles(D);
    addSpread(D);
    addStream(D);
  }
  if (IsWidened || IsTurned) {
    Value *Lead = leadOfRows(D);
    shareAddresses(D);
    Form &Made = D.addForm(IsWidened ? "widened" : "turned");
    Made.Record.lead = D.Math.store(Lead, Made);
  }
}

/// More indices gain the CPU device nothing, so a loop becomes a dimension only if it can then move.
static void addCpuForms(Draft &D) {
  if (addBins(D))
    return;
  Draft Wide = D.copy();
  const size_t Said = D.Shared.Remarks.size();
  const bool IsWidened = widen(Wide);
  const bool IsTurned = chooseOrder(Wide, /*IsAlternative=*/!IsWidened);
  if (addAbreast(Wide))
    return;
  if (!IsTurned)
    D.Shared.Remarks.resize(Said);
  Draft &Chosen = IsTurned ? Wide : D;
  if (letSumsVectorise(Chosen) || IsTurned)
    Chosen.addForm(IsTurned ? "turned" : "vectorised").SuitsAnyLaunch = !IsTurned && D.IsLegal == D.Math.getTrue();
}

static std::vector<Remark> addForms(Kernel &K, ReshapeRules Rules, Simplifier &Simplify, const SourceFiles &Files) {
  FormulaWriter Math(K);
  Workshop Shared{.K = K, .Rules = Rules, .Math = Math, .Simplify = Simplify, .Files = Files};
  constexpr unsigned Longest = 4000;
  Function &Body = *K.Code.Body;
  bool IsPlain = !K.Code.isRecursive() && !hasMarker(Body, Marker::Arena) && K.Formats.Texts.empty() &&
                 Body.getInstructionCount() <= Longest;
  if (IsPlain && Body.hasOneUse()) {
    relaxUnobservedOrders(Body);
    markCollidingUpdates(K, Rules);
    if (mayGainByReshaping(K)) {
      Draft D(Shared, copyOf(Body));
      tidy(D);
      IsPlain = !Nest(K, *D.Body).has(Memory::Unknown);
      if (IsPlain)
        Rules.UsesGrid ? addGridForms(D) : addCpuForms(D);
    }
  }
  if (!IsPlain && !K.Summary.Record.loops.empty())
    for (const Loop *L : ControlFlow(Body).Loops)
      Shared.tell({Remark::Kind::TooComplex}, L);
  if (K.Forms.empty())
    Shared.tell({Remark::Kind::AsWritten});
  return std::move(Shared.Remarks);
}

std::vector<Remark> reshape(Kernel &K, ReshapeRules Rules, Simplifier &Simplify, const SourceFiles &Files) {
  if (!K.Signature.Team.empty()) // Its author has scheduled it.
    return {};
  if (!gainsByRegularRows(*K.Code.Body))
    return addForms(K, Rules, Simplify, Files);
  Rules.OfRows = abi::rows_are_regular;
  const std::vector<Remark> Told = addForms(K, Rules, Simplify, Files);
  Rules.OfRows = abi::rows_are_ragged;
  addForms(K, Rules, Simplify, Files);
  return Told;
}

} // namespace ferry
