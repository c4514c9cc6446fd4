#include "Proof/Verdicts.h"

#include "Flatten/Faults.h"
#include "Kernel/Markers.h"
#include "Proof/SpecialLaunches.h"

using namespace llvm;

namespace ferry {

static Problem problemWith(const Kernel &K, const SummarySources &Sources, prover::Collision Pair) {
  const abi::AccessKind Write = K.Plan.summary.accesses[Pair.first].kind;
  const abi::AccessKind Other = K.Plan.summary.accesses[Pair.second].kind;
  if (abi::is_atomic(Write) || abi::is_atomic(Other))
    return Problem::MixedAtomic;
  if (Sources.Accesses[Pair.first].DependsOnData)
    return Problem::UndescribedWrite;
  return Other == abi::AccessKind::read ? Problem::ReadRace : Problem::WriteRace;
}

void findCertainRaces(Kernel &K, const SummarySources &Sources) {
  constexpr unsigned Rounds = 200;
  constexpr size_t MaxCollisions = 64;
  Samples Launches(K, /*KeepsToShapes=*/true);
  const abi::Summary &Summary = K.Plan.summary;
  std::vector<prover::Collision> Left = ask(K, Summary, Launches.draw(0), MaxCollisions).collisions;
  const auto IsOnData = [&](const prover::Collision &Pair) {
    return Sources.Accesses[Pair.first].DependsOnData || Sources.Accesses[Pair.second].DependsOnData;
  };
  K.MayRaceOnData = any_of(Left, IsOnData) ||
                    (any_of(Sources.Accesses, [](const auto &Access) { return Access.DependsOnData; }) &&
                     any_of(ask(K, Summary, Launches.draw(0, /*FirstIndex=*/0), MaxCollisions).collisions, IsOnData));
  unsigned Fair = 0;
  for (unsigned Round = 1; Round < Rounds && !Left.empty(); ++Round)
    if (prover::Answer Answer = ask(K, Summary, Launches.draw(Round), MaxCollisions, &Left);
        !Answer.fault) { // Faulting avoids nothing.
      Left = std::move(Answer.collisions);
      ++Fair;
    }
  if (Left.empty() || Fair < Rounds / 10)
    return;

  // A kernel that works only with special values should first get the resorts, which may let it work with all.
  const auto HasNoResort = [&](prover::Collision Pair) {
    return problemWith(K, Sources, Pair) == Problem::MixedAtomic;
  };
  if (K.IsLastAttempt || all_of(Left, HasNoResort))
    dropAvoidable(K, Left);
  if (Left.empty())
    return;

  const auto [First, Second] = Left.front();
  K.report(problemWith(K, Sources, Left.front()), *Sources.Accesses[First].I,
           {K.spell(K.Plan.leaves[K.Plan.summary.accesses[First].leaf].name)});
  if (First != Second)
    K.Findings.back().Other = K.Files->chainOf(*Sources.Accesses[Second].I);
}

void hoistChecks(Kernel &K, const SummarySources &Sources) {
  constexpr unsigned Rounds = 12;
  constexpr std::array<int64_t, 4> FirstIndices = {Samples::InnerIndex, 0, Samples::InnerIndex, 40};
  std::vector<abi::Check> &Checks = K.Plan.summary.checks;
  std::vector<bool> Reached(Checks.size());
  Samples Launches(K, /*KeepsToShapes=*/false);
  for (unsigned Round = 0; Round < Rounds && !all_of(Checks, [](const abi::Check &C) { return C.hoisted; }); ++Round) {
    const prover::Answer Answer =
        ask(K, K.Plan.summary, Launches.draw(Round, FirstIndices[Round % FirstIndices.size()]), 0);
    for (const auto &[Number, Outcome] : enumerate(Answer.checks)) {
      Checks[Number].hoisted |= Outcome == prover::Outcome::passes;
      Reached[Number] = Reached[Number] || Outcome != prover::Outcome::unreached;
    }
  }

  for (const auto &[Number, Check, Source] : enumerate(Checks, Sources.Checks)) {
    Check.hoisted |= !Reached[Number] && !Source.DependsOnData;
    if (!K.ChecksBounds && isBoundsFault(K.Plan.faults[Check.fault].kind))
      Check.hoisted = false; // Neither variant has it.
    if (Check.hoisted)
      Source.I->setMetadata(HoistedMetadata, MDNode::get(Source.I->getContext(), {}));
  }
}

} // namespace ferry
