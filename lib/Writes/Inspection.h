// Decides what a kernel's inspector looks at, and what it needs for that.
//
// The prover cannot tell whether `y[list[i]]` collides, since that depends on the list. An inspector can: it is a
// second body, which computes only the addresses that its index would use, and marks them. The runtime runs it on the
// device before the launch, and again only when what it reads has changed. Inspector.h writes its code.
#pragma once

#include "Proof/Summarize.h"
#include "prover/prover.hpp"

#include <set>

namespace ferry {

/// What it takes to compute a value without running the kernel.
struct Needs {
  bool IsPossible = true;
  std::set<uint32_t> Leaves, Values, Counters; ///< Launch values go by their numbers, and counters by their nodes.

  void add(const Needs &More);
};

class Inspection {
public:
  /// Takes on the arrays in which a write collides whose address depends on data, or is not linear.
  Inspection(const Kernel &K, const SummarySources &Sources, llvm::ArrayRef<prover::Collision> Collisions);

  /// For each access, whether the inspector marks it.
  [[nodiscard]] const std::vector<bool> &covers() const { return Covered; }
  /// All that the addresses of those accesses need, with the loops that they run through.
  [[nodiscard]] const Needs &forAddresses() const { return Addresses; }

  const Needs &needsOf(uint32_t Id);
  /// The conditions of a loop's rounds that an inspector can compute.
  llvm::SmallVector<uint32_t> testsOf(uint32_t Counter);
  /// The node for a value, unless the summary has none or knows nothing of it.
  [[nodiscard]] std::optional<uint32_t> nodeFor(const llvm::Value *V) const;

private:
  const Needs &needsOf(llvm::Value *V);
  Needs needsOfLoad(llvm::LoadInst &Load);
  Needs needsOfAccess(const abi::Access &Access);

  const Kernel &K;
  const SummarySources &Sources;
  std::map<uint32_t, Needs> OfNodes;
  std::map<const llvm::Value *, Needs> OfValues;
  std::vector<bool> Covered;
  Needs Addresses;
};

} // namespace ferry
