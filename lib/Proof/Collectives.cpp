#include "Proof/Collectives.h"

#include "Kernel/Divergence.h"
#include "Kernel/Markers.h"
#include "Proof/MemberValues.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/PatternMatch.h"

#include <numeric>

using namespace llvm;

namespace ferry {

static constexpr unsigned WarpLanes = 32;

/// Returns what an instruction divides by a constant, and that constant. Any other counts as itself divided by 1.
static std::pair<const Value *, uint64_t> asQuotient(const Instruction &I) {
  using namespace PatternMatch;
  uint64_t Constant = 0;
  if (match(&I, m_UDiv(m_Value(), m_ConstantInt(Constant))))
    return {I.getOperand(0), Constant};
  if (match(&I, m_LShr(m_Value(), m_ConstantInt(Constant))))
    return {I.getOperand(0), uint64_t{1} << Constant % 64};
  return {&I, 1};
}

/// Whether it is an index, or a quotient of one, that changes only from one warp to the next.
static bool countsWarps(const Instruction &I, ArrayRef<uint32_t> Team, const MemberValues &Values) {
  const auto [Index, Divisor] = asQuotient(I);
  if (!isMarker(Index, Marker::Index))
    return false;
  const size_t Dimension = constantArgument(Index, 0);
  return Values.strideOf(Dimension) * std::gcd(Divisor, Team[Dimension]) % WarpLanes == 0;
}

/// Finds those, and what is computed from a member's place with one result in each warp, as `rank < 64` is.
static DenseSet<const Value *> findSameInWarp(Function &Body, ArrayRef<uint32_t> Team) {
  DenseSet<const Value *> Same;
  MemberValues Values(Team);
  const std::vector<bool> All(Values.members(), true);
  for (const BasicBlock *Block : ReversePostOrderTraversal(&Body))
    for (const Instruction &I : *Block) {
      if (countsWarps(I, Team, Values))
        Same.insert(&I);
      if (!MemberValues::follows(I) || isa<PHINode>(I))
        continue;
      Values.compute(I, All);
      const MemberValues::List &Own = Values.of(&I);
      if (all_of(seq(Own.size()),
                 [&](size_t Rank) { return Own[Rank].isExact() && Own[Rank] == Own[alignDown(Rank, WarpLanes)]; }))
        Same.insert(&I);
    }
  return Same;
}

void checkCollectives(const KernelCode &Code, ArrayRef<uint32_t> Team, Findings &Found) {
  const ControlFlow Flow(*Code.Body);
  const Divergence Members(*Code.Body, Flow);
  std::optional<Divergence> Lanes;
  for (const Instruction *I : Code.instructions()) {
    const bool IsOfWarp = isMarker(I, Marker::Meet);
    if (!(IsOfWarp || isMarker(I, Marker::Barrier) || isMarker(I, Marker::Multiply)) || I->getFunction() == Code.Thread)
      continue;
    if (IsOfWarp && !Lanes)
      Lanes.emplace(*Code.Body, Flow, findSameInWarp(*Code.Body, Team));
    const Instruction *Branch = (IsOfWarp ? *Lanes : Members).branchBefore(I->getParent());
    // A barrier in a recursive function is always refused, and so is one on the way to a fault that may not happen.
    if (!Branch && I->getFunction() == Code.Body &&
        (!Flow.isDoomed(I->getParent()) || Flow.isDoomed(&Code.Body->getEntryBlock())))
      continue;
    Found.report(Problem::DivergentCollective, *I, {IsOfWarp ? "warp" : "team"}, Branch);
  }
}

} // namespace ferry
