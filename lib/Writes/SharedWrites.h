// Makes safe the writes that collide, where their order does not matter or the serial loop's can be kept.
//
//   the updates of one variable                       become a reduction
//   the updates of elements                           become atomic
//   stores of one value                               become atomic: a flag
//   other stores to a variable that nothing reads     leave the last index's value
//
// Each access is then announced with its operation, so the prover still refuses any other use of that memory.
#pragma once

#include "Flatten/Flatten.h"
#include "Proof/Summarize.h"
#include "prover/prover.hpp"

namespace ferry {

/// What a stage has made of a write.
struct WriteReport {
  Remark::Kind Became;
  uint32_t Leaf;
  CallChain Where;
};

struct SharingRules {
  bool ReordersSums;
  /// Whether to touch accesses whose addresses depend on data. A better summary may yet show that those stay apart.
  bool IncludesData;
};

/// Returns what it has made of the writes. The summary is outdated in any case, and new faults need numbers.
std::vector<WriteReport> shareWrites(Kernel &K, const SummarySources &Sources,
                                     llvm::ArrayRef<prover::Collision> Collisions, SharingRules Rules,
                                     Flattener &Flatten, const SourceFiles &Files);

} // namespace ferry
