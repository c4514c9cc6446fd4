#include "Pipeline.h"

#include "Flatten/Faults.h"
#include "Flatten/Flatten.h"
#include "Flatten/Legality.h"
#include "Flatten/LongDouble.h"
#include "Flatten/Printf.h"
#include "Flatten/Teams.h"
#include "Kernel/Markers.h"
#include "Kernel/Snapshot.h"
#include "Memory/Binding.h"
#include "Memory/Extents.h"
#include "Memory/Locals.h"
#include "Memory/VirtualBases.h"
#include "Proof/Confinement.h"
#include "Proof/Remarks.h"
#include "Proof/Unroll.h"
#include "Proof/Verdicts.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/PrettyStackTrace.h"

using namespace llvm;

namespace ferry {

/// Inlining leaves a fixed-size `alloca` where its callee had it. Checks need it to dominate everything.
static void hoistLocals(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && isa<ConstantInt>(Local->getArraySize()))
      Local->moveBefore(F.getEntryBlock().begin());
}

static void proveSafety(Kernel &K) {
  const ControlFlow Flow(*K.Body);
  checkCollectives(K, Flow);
  const SummarySources Sources = summarize(K, Flow);
  findCertainRaces(K, Sources);
  hoistChecks(K, Sources);
  if (K.WantsRemarks)
    addRemarks(K, Sources);

  for (Instruction *I : K.instructions()) {
    if (isMarker(I, Marker::ReservePartials))
      K.Plan.partial_bytes = constantArgument(I, 0);
    if (isMarker(I, Marker::Opaque))
      I->replaceAllUsesWith(I->getOperand(0));
    if (isMarker(I, Marker::Access) || isMarker(I, Marker::ReservePartials) || isMarker(I, Marker::Opaque) ||
        isMarker(I, Marker::Part))
      I->eraseFromParent();
  }
  if (!K.ChecksBounds)
    for (Function *F : K.functions())
      removeChecks(*F, [&](const BranchInst &, uint64_t Fault) { return isBoundsFault(K.Plan.faults[Fault].kind); });
}

static bool isRace(Problem Kind) {
  return Kind == Problem::WriteRace || Kind == Problem::ReadRace || Kind == Problem::UndescribedWrite;
}

static void analyzeFlat(Kernel &K, Simplifier &Simplify) {
  for (Function *F : K.functions())
    if (eraseExtentMarkers(*F))
      Simplify.thoroughly(*F);
  checkLegality(K);
  allocateSharedMemory(K);

  auto Pointers = std::make_unique<PointsTo>(K);
  while (markVirtualBases(K, *Pointers) || forwardCopies(K, *Pointers)) {
    for (Function *F : K.functions())
      Simplify.thoroughly(*F);
    Pointers = std::make_unique<PointsTo>(K);
  }
  checkLocalSize(K);
  Footprint Uses(K, *Pointers);
  if (!K.Findings.empty())
    return;

  bindArguments(K, *Pointers, Uses);
  for (Function *F : K.functions())
    Simplify.thoroughly(*F);
  explainSubscripts(K);
  overlayLocals(K);
  guardStack(K);
  numberFaults(K);
  proveSafety(K);
}

/// Confining costs checks and hides what else is known of an address. Following occasional changes would refuse a list
/// that could outgrow its span, and unrolling makes the summary long. So they are resorts, taken in that order.
static void analyzeWithResorts(Kernel &K, Simplifier &Simplify) {
  Snapshot Flat(K);
  analyzeFlat(K, Simplify);
  const bool IsRefused = !K.Findings.empty();
  if (IsRefused ? K.Findings.size() > 1 || !isRace(K.Findings.front().Kind) : !K.MayRaceOnData)
    return;
  const auto Helps = [&] {
    analyzeFlat(K, Simplify);
    return K.Findings.empty() && !K.MayRaceOnData;
  };
  const auto StartAgain = [&] {
    Flat.restore(K);
    K.FollowsOccasionalChanges = true;
  };

  Flat.restore(K);
  confineToParts(K);
  if (Helps() || (IsRefused && K.Findings.empty()))
    return;
  StartAgain();
  if (Helps())
    return;
  StartAgain();
  if (unrollShortLoops(K, Simplify) && Helps())
    return;
  StartAgain();
  K.IsLastAttempt = true;
  analyzeFlat(K, Simplify);
}

static void analyze(Kernel &K, Flattener &Flatten, Simplifier &Simplify) {
  const PrettyStackTraceFormat Context("Ferry: analysing the kernel %s", K.Plan.name.c_str());
  Flatten.flatten(K);
  if (!K.Findings.empty())
    return;
  if (lowerPrintf(K))
    for (Function *F : K.functions())
      Flatten.inlineCalls(*F);
  for (Function *F : K.functions()) {
    if (narrowLongDoubles(*F))
      Simplify.thoroughly(*F);
    hoistLocals(*F);
  }
  checkMemberArrays(K);
  analyzeWithResorts(K, Simplify);
}

void analyzeKernels(MutableArrayRef<Kernel> Kernels) {
  Simplifier Simplify;
  Flattener Flatten(Simplify);
  for (Kernel &K : Kernels)
    analyze(K, Flatten, Simplify);
  if (Kernels.empty())
    return;
  for (Function &F : *Kernels.front().Body->getParent()) {
    eraseExtentMarkers(F);
    F.removeFnAttr(Attribute::NullPointerIsValid);
  }
}

} // namespace ferry
