// Describes where a kernel reads and writes, and when it faults, as integer expressions (see ferry/abi/summary.hpp).
//
// The prover evaluates the summary: the compiler with made-up values, and the runtime with those of each launch.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// The code behind a summary's checks and accesses, in the same order.
struct SummarySources {
  struct Source {
    llvm::Instruction *I;      ///< A check's branch, or an access's marker.
    bool DependsOnData;        ///< Its condition or its offset has a part that the summary cannot describe.
    bool IsInOpenLoop = false; ///< Its offset follows a loop whose rounds the summary cannot count.
  };
  std::vector<Source> Checks, Accesses;

  llvm::DenseMap<const llvm::Value *, uint32_t> Nodes{0}; ///< For the integers that were translated.
  llvm::DenseMap<uint32_t, llvm::Value *> Opaques{0};     ///< What the opaque nodes and the loads stand for.
  /// For each loop's counter, all the conditions that hold when the loop goes round, even those that depend on data.
  llvm::DenseMap<uint32_t, llvm::SmallVector<uint32_t, 1>> RoundTests{0};
};

/// The kernel must be bound, and its faults numbered. The code is left with each loop in LLVM's simplified form.
/// With `FollowsOccasionalChanges`, a variable that only some rounds of a loop change is described too, as `count` is
/// in `if (wanted) ++count`.
std::pair<KernelSummary, SummarySources> summarize(const Kernel &K, const SourceFiles &Files,
                                                   bool FollowsOccasionalChanges);

} // namespace ferry
