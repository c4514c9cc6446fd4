#include "Analysis/Verdicts.h"

#include "Analysis/Faults.h"
#include "Analysis/Markers.h"

#include "prover/prover.hpp"

#include "llvm/ADT/Sequence.h"

#include <random>

using namespace llvm;

namespace ferry {
namespace {

/// The least launches that could race, with two indices in each dimension or else one team, and values that are neither
/// degenerate nor huge.
class Samples {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a verdict must be the same in every build.
  Samples(const Kernel &K, bool KeepsToShapes)
      : K(K), KeepsToShapes(KeepsToShapes), Arrays(to_vector(seq<uint32_t>(K.Plan.leaves.size()))) {}

  prover::Answer ask(unsigned Round, int64_t FirstIndex, size_t MaxCollisions,
                     const std::vector<prover::Collision> *Only = nullptr) {
    abi::Domain Domain{};
    const size_t Rank = K.Plan.indices.size();
    for (size_t Dimension = 0; Dimension < Rank; ++Dimension) {
      const int64_t Members = K.Plan.team.empty() ? 1 : K.Plan.team[Dimension];
      Domain.begin[Dimension] = FirstIndex * Members;
      Domain.end[Dimension] = (FirstIndex + (K.Plan.team.empty() ? 2 : 1)) * Members;
      if (KeepsToShapes && K.Plan.team.empty()) {
        Domain.end[Dimension] = std::clamp<int64_t>(K.MostIndices[Dimension], 1, Domain.end[Dimension]);
        Domain.begin[Dimension] = std::max<int64_t>(Domain.end[Dimension] - 2, 0);
      }
    }
    std::vector<int64_t> Inputs;
    for (const unsigned Number : K.SummaryInputs) {
      const abi::Value &Record = K.Values[Number].Record;
      Inputs.push_back(Record.kind == abi::ValueKind::end ? Domain.end[Record.source] : valueFor(Record, Round));
    }
    return prover::prove(
        {.summary = K.Plan.summary, .domain = Domain, .rank = Rank, .inputs = Inputs, .arrays = Arrays}, MaxCollisions,
        Only);
  }

private:
  int64_t valueFor(const abi::Value &Record, unsigned Round) {
    constexpr int64_t Small = 17; // Odd, so that it is also a `true`.
    const bool IsSize = Record.kind == abi::ValueKind::count;
    if (Record.size == 1)
      return Small + static_cast<int64_t>(Round == 0 ? 0 : Random() % 64);
    // First, every number alike and every array ample, which suits most kernels.
    if (Round == 0 || (IsSize && Random() % 2 == 0))
      return IsSize ? int64_t{1} << 30 : int64_t{4} * Small * (K.Plan.team.empty() ? 1 : 128);
    const unsigned Widest = Record.size == 2 ? 10 : 24;
    return Random() % 3 == 0 ? Small : (Small << (Random() % Widest)) + static_cast<int64_t>(Random() % 2);
  }

  const Kernel &K;
  bool KeepsToShapes; ///< To the indices that the launches' constant counts allow.
  SmallVector<uint32_t> Arrays;
  std::minstd_rand Random;
};

/// Clear of the first few indices, which kernels tend to treat apart.
constexpr int64_t InnerIndex = 4;

} // namespace

void findCertainRaces(Kernel &K, const SummarySources &Sources) {
  constexpr unsigned Rounds = 200;
  constexpr size_t MaxCollisions = 64;
  Samples Launches(K, /*KeepsToShapes=*/true);
  std::vector<prover::Collision> Left = Launches.ask(0, InnerIndex, MaxCollisions).collisions;
  const auto IsOnData = [&](const prover::Collision &Pair) {
    return Sources.Accesses[Pair.first].DependsOnData || Sources.Accesses[Pair.second].DependsOnData;
  };
  K.MayRaceOnData =
      any_of(Left, IsOnData) || (any_of(Sources.Accesses, [](const auto &Access) { return Access.DependsOnData; }) &&
                                 any_of(Launches.ask(0, /*FirstIndex=*/0, MaxCollisions).collisions, IsOnData));
  unsigned Fair = 0;
  for (unsigned Round = 1; Round < Rounds && !Left.empty(); ++Round)
    if (prover::Answer Answer = Launches.ask(Round, InnerIndex, MaxCollisions, &Left);
        !Answer.fault) { // Faulting avoids nothing.
      Left = std::move(Answer.collisions);
      ++Fair;
    }
  if (Left.empty() || Fair < Rounds / 10)
    return;

  const auto [First, Second] = Left.front();
  const abi::Access &Write = K.Plan.summary.accesses[First];
  const abi::Access &Other = K.Plan.summary.accesses[Second];
  Problem Kind = Other.kind == abi::AccessKind::read ? Problem::ReadRace : Problem::WriteRace;
  if (abi::is_atomic(Write.kind) || abi::is_atomic(Other.kind))
    Kind = Problem::MixedAtomic;
  else if (Sources.Accesses[First].DependsOnData)
    Kind = Problem::UndescribedWrite;
  K.report(Kind, *Sources.Accesses[First].I, {K.spell(K.Plan.leaves[Write.leaf].name)});
  if (First != Second)
    K.Findings.back().Other = K.Files->chainOf(*Sources.Accesses[Second].I);
}

void hoistChecks(Kernel &K, const SummarySources &Sources) {
  constexpr unsigned Rounds = 12;
  constexpr std::array<int64_t, 4> FirstIndices = {InnerIndex, 0, InnerIndex, 40};
  std::vector<abi::Check> &Checks = K.Plan.summary.checks;
  std::vector<bool> Reached(Checks.size());
  Samples Launches(K, /*KeepsToShapes=*/false);
  for (unsigned Round = 0; Round < Rounds && !all_of(Checks, [](const abi::Check &C) { return C.hoisted; }); ++Round) {
    const prover::Answer Answer = Launches.ask(Round, FirstIndices[Round % FirstIndices.size()], 0);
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
