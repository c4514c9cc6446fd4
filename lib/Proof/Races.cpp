#include "Proof/Races.h"

#include "Proof/SpecialLaunches.h"

using namespace llvm;

namespace ferry {

static Problem problemWith(const Kernel &K, const SummarySources &Sources, prover::Collision Pair) {
  const abi::AccessKind Write = K.Summary.Record.accesses[Pair.first].kind;
  const abi::AccessKind Other = K.Summary.Record.accesses[Pair.second].kind;
  if (abi::is_atomic(Write) || abi::is_atomic(Other))
    return Problem::MixedAtomic;
  if (Sources.Accesses[Pair.first].DependsOnData)
    return Problem::UndescribedWrite;
  return Other == abi::AccessKind::read ? Problem::ReadRace : Problem::WriteRace;
}

static bool isOfDerivedClass(const Kernel &K, uint32_t Leaf) {
  const std::vector<abi::Object> &Objects = K.Arguments.Objects;
  uint32_t Object = K.Arguments.Leaves[Leaf].object;
  while (Object < Objects.size() && Objects[Object].link != abi::Link::same_class)
    Object = Objects[Object].parent;
  return Object < Objects.size();
}

bool findCertainRaces(const Kernel &K, const SummarySources &Sources, bool TriesSpecialValues, Findings &Found) {
  assert(Sources.Accesses.size() == K.Summary.Record.accesses.size());
  constexpr unsigned Rounds = 200;
  constexpr size_t MaxCollisions = 64;
  Samples Launches(K, /*KeepsToShapes=*/true);
  const abi::Summary &Summary = K.Summary.Record;
  std::vector<prover::Collision> Left = ask(K, Summary, Launches.draw(0), MaxCollisions).collisions;
  const auto IsOnData = [&](const prover::Collision &Pair) {
    return Sources.Accesses[Pair.first].DependsOnData || Sources.Accesses[Pair.second].DependsOnData;
  };
  const bool MayRaceOnData =
      any_of(Left, IsOnData) ||
      (any_of(Sources.Accesses, [](const auto &Access) { return Access.DependsOnData; }) &&
       any_of(ask(K, Summary, Launches.draw(0, /*FirstIndex=*/0), MaxCollisions).collisions, IsOnData));
  // A launch that is certain to fault says nothing about races, so it does not count.
  constexpr unsigned FewestFair = Rounds / 10;
  // Such questions are slow, and a kernel that they do not clear gets a further attempt, of which the last asks all.
  const unsigned MostFair = MayRaceOnData && !TriesSpecialValues ? FewestFair : Rounds;
  unsigned Fair = 0;
  for (unsigned Round = 1; Round < Rounds && Fair < MostFair && !Left.empty(); ++Round)
    if (prover::Answer Answer = ask(K, Summary, Launches.draw(Round), MaxCollisions, &Left); !Answer.fault) {
      Left = std::move(Answer.collisions);
      ++Fair;
    }
  if (Left.empty() || Fair < FewestFair)
    return MayRaceOnData;

  // A better summary would not part an atomic access from a plain one, so there is no reason to wait for it.
  const auto IsMixed = [&](prover::Collision Pair) { return problemWith(K, Sources, Pair) == Problem::MixedAtomic; };
  if (TriesSpecialValues || all_of(Left, IsMixed))
    dropAvoidable(K, Left);
  if (TriesSpecialValues) // The launch may never meet that class.
    std::erase_if(Left, [&](prover::Collision Pair) { return isOfDerivedClass(K, Summary.accesses[Pair.first].leaf); });
  if (Left.empty())
    return MayRaceOnData;

  const auto [First, Second] = Left.front();
  Found.report(problemWith(K, Sources, Left.front()), *Sources.Accesses[First].I,
               {K.Signature.spell(K.Arguments.Leaves[Summary.accesses[First].leaf].name)},
               First == Second ? nullptr : Sources.Accesses[Second].I);
  return MayRaceOnData;
}

} // namespace ferry
