// Keeps accesses inside a row whose start comes from a list of offsets, as the rows of a sparse matrix do.
//
//   int at = start[r];
//   for (int j = 0; j < m; ++j)
//     if (is_neighbour(r, j))
//       column[at++] = j;
//
// An inspector cannot compute such addresses. So this guesses that the row ends where the list's next entry says, and
// checks that in the kernel. The row then counts as one write, which an inspector can follow.
#pragma once

#include "Proof/Summarize.h"
#include "prover/prover.hpp"

namespace ferry {

/// `HasOtherWay` tells of each access whether it could be checked without a guess. Those are left as they are.
void confineToListedRows(Kernel &K, const SummarySources &Sources, llvm::ArrayRef<prover::Collision> Collisions,
                         const std::vector<bool> &HasOtherWay);

} // namespace ferry
