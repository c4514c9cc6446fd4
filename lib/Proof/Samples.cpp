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

int64_t Samples::valueFor(const abi::Value &Record, unsigned Round) {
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
