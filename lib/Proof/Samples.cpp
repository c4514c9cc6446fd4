#include "Proof/Samples.h"

#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace ferry {

Sample Samples::draw(unsigned Round, int64_t FirstIndex) {
  abi::Domain Domain{};
  for (size_t Dimension = 0; Dimension < K.Signature.Indices.size(); ++Dimension) {
    const int64_t Members = K.Signature.Team.empty() ? 1 : K.Signature.Team[Dimension];
    Domain.begin[Dimension] = FirstIndex * Members;
    Domain.end[Dimension] = (FirstIndex + (K.Signature.Team.empty() ? 2 : 1)) * Members;
    if (KeepsToShapes && K.Signature.Team.empty()) {
      Domain.end[Dimension] = std::clamp<int64_t>(K.Signature.MostIndices[Dimension], 1, Domain.end[Dimension]);
      Domain.begin[Dimension] = std::max<int64_t>(Domain.end[Dimension] - 2, 0);
    }
  }
  return withValues(Domain, Round);
}

Sample Samples::drawWide(unsigned Round, int64_t Count) {
  abi::Domain Domain{};
  for (const auto &[Dimension, Index] : enumerate(K.Signature.Indices))
    Domain.end[Dimension] = K.Signature.Team.empty()
                                ? std::clamp<int64_t>(K.Signature.MostIndices[Dimension], 1, std::min(Count, Index.max))
                                : static_cast<int64_t>(alignTo(Count, K.Signature.Team[Dimension]));
  return withValues(Domain, Round);
}

Sample Samples::withValues(const abi::Domain &Domain, unsigned Round) {
  Sample Launch{.Domain = Domain};
  for (const unsigned Number : K.Summary.Inputs) {
    const abi::Value &Record = K.Arguments.Values[Number].Record;
    Launch.Inputs.push_back(Record.kind == abi::ValueKind::end ? Domain.end[Record.source] : valueFor(Record, Round));
  }
  return Launch;
}

/// Rows are long, but not all equally, and raw pointers have a margin before them. A linked structure has null
/// pointers.
static int64_t madeUpRowFact(const abi::Value &Record, ArrayRef<abi::Leaf> Leaves) {
  const abi::Level &Level = Leaves[Record.source].level;
  const bool IsLeast = Record.offset < static_cast<unsigned>(abi::RowFact::most);
  const bool IsPitch = Record.offset == static_cast<unsigned>(abi::RowFact::pitch);
  constexpr int64_t Margin = 64;
  if (!IsPitch && Record.offset >= static_cast<unsigned>(abi::RowFact::stride))
    return 0;
  if (!IsPitch && static_cast<abi::Column>(Record.offset % abi::column_count) == abi::Column::low)
    return -Margin;
  if (IsLeast && Level.is_linked)
    return 0;
  if (Level.rows == abi::Rows::objects)
    return 1;
  unsigned Depth = 0; // The offsets in the deepest level must not overflow.
  for (const abi::Leaf &Leaf : Leaves) {
    unsigned Own = 0;
    for (const abi::Leaf *Above = &Leaf; Above && Above->is_level() && !Above->level.is_linked;) {
      Own += Above->level.rows != abi::Rows::objects;
      const uint32_t Parent = Above->level.sources.front().leaf;
      Above = Parent != abi::none ? &Leaves[Parent] : nullptr;
    }
    Depth = std::max(Depth, Own);
  }
  return (int64_t{1} << (std::max(45 / std::max(Depth, 3U), 2U) - IsLeast)) + (IsPitch ? Margin : 0);
}

int64_t Samples::valueFor(const abi::Value &Record, unsigned Round) {
  if (Record.kind == abi::ValueKind::row_fact)
    return madeUpRowFact(Record, K.Arguments.Leaves);
  constexpr int64_t Small = 17; // It is odd, so that it also serves as `true`.
  const bool IsSize = Record.kind == abi::ValueKind::count;
  if (Record.kind == abi::ValueKind::lead || (IsSize && K.Arguments.Leaves[Record.source].is_pointer))
    return int64_t{1} << (IsSize ? 31 : 30); // A raw pointer stands in the middle of a large array.
  if (Record.size == 1)
    return Small + static_cast<int64_t>(Round == 0 ? 0 : Random() % 64);
  // Round 0 makes all numbers equal and all arrays large, which suits most kernels.
  if (Round == 0 || (IsSize && Random() % 2 == 0))
    return IsSize ? int64_t{1} << 30 : int64_t{4} * Small * (K.Signature.Team.empty() ? 1 : 128);
  const unsigned Widest = Record.size == 2 ? 10 : 24;
  return Random() % 3 == 0 ? Small : (Small << (Random() % Widest)) + static_cast<int64_t>(Random() % 2);
}

prover::Answer ask(const Kernel &K, const abi::Summary &Summary, const Sample &Launch, size_t MaxCollisions,
                   const std::vector<prover::Collision> *Only) {
  return prover::prove(
      {.summary = Summary, .domain = Launch.Domain, .rank = K.Signature.Indices.size(), .inputs = Launch.Inputs},
      MaxCollisions, Only);
}

} // namespace ferry
