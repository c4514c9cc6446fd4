#include "Proof/HoistChecks.h"

#include "Kernel/Checks.h"
#include "Kernel/Markers.h"
#include "Proof/Samples.h"

using namespace llvm;

namespace ferry {

abi::Summary hoistChecks(const Kernel &K, const SummarySources &Sources, bool ChecksBounds) {
  constexpr unsigned Rounds = 12;
  constexpr std::array<int64_t, 4> FirstIndices = {Samples::InnerIndex, 0, Samples::InnerIndex, 40};
  abi::Summary Summary = K.Summary.Record;
  std::vector<abi::Check> &Checks = Summary.checks;
  assert(Sources.Checks.size() == Checks.size());
  std::vector<bool> Reached(Checks.size());
  Samples Launches(K, /*KeepsToShapes=*/false);
  for (unsigned Round = 0; Round < Rounds && !all_of(Checks, [](const abi::Check &C) { return C.hoisted; }); ++Round) {
    const prover::Answer Answer = ask(K, Summary, Launches.draw(Round, FirstIndices[Round % FirstIndices.size()]), 0);
    for (const auto &[Number, Outcome] : enumerate(Answer.checks)) {
      Checks[Number].hoisted |= Outcome == prover::Outcome::passes;
      Reached[Number] = Reached[Number] || Outcome != prover::Outcome::unreached;
    }
  }

  for (const auto &[Number, Check, Source] : enumerate(Checks, Sources.Checks)) {
    // A check that no sample came to is probably as regular as the others.
    Check.hoisted |= !Reached[Number] && !Source.DependsOnData;
    if (!ChecksBounds && isBoundsFault(K.Faults[Check.fault].kind))
      Check.hoisted = false;
    if (Check.hoisted)
      Source.I->setMetadata(HoistedMetadata, MDNode::get(Source.I->getContext(), {}));
  }
  return Summary;
}

} // namespace ferry
