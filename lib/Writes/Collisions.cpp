#include "Writes/Collisions.h"

#include "Proof/Samples.h"
#include "prover/operands.hpp"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace ferry {

using abi::Op;

std::vector<Ingredients> ingredientsOf(const abi::Summary &Summary) {
  std::vector<Ingredients> All;
  unsigned Counters = 0;
  for (const abi::Node &Node : Summary.nodes) {
    Ingredients Own{.HasInputs = Node.op == Op::input, .HasData = Node.op == Op::opaque || Node.op == Op::load};
    if (Node.op == Op::index || Node.op == Op::counter)
      Own.Variables = uint64_t{1} << (Node.op == Op::index ? Node.number : abi::max_rank + (Counters++ % 60));
    for (const uint32_t Operand : prover::Operands(Node)) {
      const Ingredients &Part = All[Operand];
      Own = {.Variables = Own.Variables | Part.Variables,
             .HasInputs = Own.HasInputs || Part.HasInputs,
             .HasData = Own.HasData || Part.HasData,
             .HasPitch = Own.HasPitch || Part.HasPitch,
             .HasProduct = Own.HasProduct || Part.HasProduct,
             .HasRemainder = Own.HasRemainder || Part.HasRemainder};
    }
    if (Node.op == Op::mul || Node.op == Op::shl) {
      const Ingredients &Left = All[Node.a];
      const Ingredients &Right = All[Node.b];
      Own.HasProduct |= Right.varies() && (Left.varies() || Node.op == Op::shl);
      Own.HasPitch |= Left.varies() ? Right.HasInputs : Right.varies() && Left.HasInputs;
    } else if (Node.op >= Op::udiv && Node.op <= Op::select) {
      Own.HasRemainder |= Own.varies();
    }
    All.push_back(Own);
  }
  return All;
}

/// Returns a condition in which each part that depends on launch values alone may go either way.
static uint32_t withoutSettings(uint32_t Condition, ArrayRef<Ingredients> Made, abi::Summary &Summary,
                                DenseMap<uint32_t, uint32_t> &Known) {
  abi::Node Node = Summary.nodes[Condition];
  const bool IsLogic = Node.op >= Op::bit_and && Node.op <= Op::bit_xor;
  if (!Made[Condition].HasInputs || (Made[Condition].varies() && !IsLogic))
    return Condition;
  if (const auto Found = Known.find(Condition); Found != Known.end())
    return Found->second;
  if (IsLogic) {
    Node.a = withoutSettings(Node.a, Made, Summary, Known);
    Node.b = withoutSettings(Node.b, Made, Summary, Known);
  }
  Summary.nodes.push_back(IsLogic ? Node : abi::Node{.op = Op::opaque, .bits = 1});
  return Known[Condition] = Summary.nodes.size() - 1;
}

/// Enough indices for every remainder by a constant to come round again.
static int64_t manyIndices(const abi::Summary &Summary) {
  int64_t Count = 4096;
  for (const abi::Node &Node : Summary.nodes)
    if (is_contained({Op::urem, Op::srem, Op::bit_and}, Node.op) && Summary.nodes[Node.b].op == Op::constant &&
        Summary.nodes[Node.b].number < (1 << 29))
      Count = std::max(Count, 2 * (Summary.nodes[Node.b].number + 1));
  return Count;
}

std::vector<prover::Collision> findNaturalCollisions(const Kernel &K) {
  constexpr size_t MaxPairs = 100'000;
  constexpr int64_t SomeIndices = 64; // Fewer than an ordinary launch value, so that rows of that pitch stay apart.
  constexpr unsigned Rounds = 48;
  abi::Summary Summary = K.Summary.Record;
  const std::vector<Ingredients> Made = ingredientsOf(Summary);
  DenseMap<uint32_t, uint32_t> Relaxed;
  for (abi::Step &Step : Summary.steps)
    if (Step.kind == abi::Step::Kind::condition)
      Step.item = withoutSettings(Step.item, Made, Summary, Relaxed);
  const auto EitherIs = [&](const prover::Collision &Pair, const auto &Test) {
    return Test(Made[Summary.accesses[Pair.first].offset]) || Test(Made[Summary.accesses[Pair.second].offset]);
  };
  const auto IsPitched = [](const Ingredients &Offset) { return Offset.HasPitch && !Offset.HasData; };

  Samples Launches(K, /*KeepsToShapes=*/true);
  SetVector<prover::Collision> Natural;
  std::vector<prover::Collision> Pitched;
  for (const prover::Collision &Pair : ask(K, Summary, Launches.drawWide(0, SomeIndices), MaxPairs).collisions)
    if (EitherIs(Pair, IsPitched))
      Pitched.push_back(Pair);
    else
      Natural.insert(Pair);
  for (unsigned Round = 1; Round < Rounds && !Pitched.empty(); ++Round)
    if (prover::Answer Answer = ask(K, Summary, Launches.drawWide(Round, SomeIndices), MaxPairs, &Pitched);
        !Answer.fault)
      Pitched = std::move(Answer.collisions);
  Natural.insert_range(Pitched);

  // With many indices the rows of any matrix overlap, so only other collisions count.
  const auto MayBeRows = [](const Ingredients &Offset) {
    return !Offset.HasRemainder && !Offset.HasData && (Offset.HasPitch || popcount(Offset.Variables) > 1);
  };
  std::vector<prover::Collision> Others;
  const auto NotRows = filter_to_vector(seq<uint32_t>(Summary.accesses.size()), [&](uint32_t Number) {
    return !MayBeRows(Made[Summary.accesses[Number].offset]);
  });
  for (const uint32_t First : NotRows)
    for (const uint32_t Second : NotRows) {
      const abi::Access &Write = Summary.accesses[First];
      const abi::Access &Other = Summary.accesses[Second];
      if (writes(Write.kind) && Write.leaf == Other.leaf && (Second >= First || !writes(Other.kind)) &&
          !Natural.contains({First, Second}))
        Others.emplace_back(First, Second);
    }
  if (Others.empty())
    return {Natural.begin(), Natural.end()};
  Sample Wide = Launches.drawWide(0, manyIndices(Summary));
  Natural.insert_range(ask(K, Summary, Wide, MaxPairs, &Others).collisions);

  // Where a constant count keeps the indices few, only a small divisor brings a remainder round again.
  erase_if(Others, [&](const prover::Collision &Pair) {
    return !EitherIs(Pair, [](const Ingredients &Offset) { return Offset.HasRemainder && Offset.HasInputs; });
  });
  if (!Others.empty() && Wide.Domain.end[0] <= 2 * SomeIndices) {
    for (const auto &[Input, Number] : zip(Wide.Inputs, K.Summary.Inputs))
      Input = K.Arguments.Values[Number].Record.kind == abi::ValueKind::bytes ? 2 : Input;
    Natural.insert_range(ask(K, Summary, Wide, MaxPairs, &Others).collisions);
  }
  return {Natural.begin(), Natural.end()};
}

SmallVector<uint32_t> leavesOf(const Kernel &K, ArrayRef<prover::Collision> Collisions) {
  SmallSetVector<uint32_t, 4> Leaves;
  for (const prover::Collision &Pair : Collisions)
    Leaves.insert(K.Summary.Record.accesses[Pair.first].leaf);
  return to_vector_of<uint32_t>(Leaves);
}

bool mayYieldToResorts(const Kernel &K, ArrayRef<prover::Collision> Collisions) {
  const std::vector<Ingredients> Made = ingredientsOf(K.Summary.Record);
  return any_of(Collisions, [&](const prover::Collision &Pair) {
    const Ingredients &Write = Made[K.Summary.Record.accesses[Pair.first].offset];
    return Write.HasData || Write.HasProduct || (Write.Variables != 0 && Write.Variables % (1U << abi::max_rank) == 0);
  });
}

} // namespace ferry
