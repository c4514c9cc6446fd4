// The race proof takes all rows to be apart, from each other and from the flat arrays. This sees to it that they are,
// where it matters, or else tells the prover where they lie.
#pragma once

#include "devices/bound_kernels.hpp"
#include "launch/level_use.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Fills in `reach.row_aliases`, or fails. `levels` has one for each leaf, and the leaves' parts must be settled.
void find_row_aliases(BoundKernel& kernel, std::span<const LevelUse> levels, Reach& reach);

/// Whether a launch's writes to a flat leaf may change a source's pointers, in elements that start at `origin`.
bool may_change_pointers(const ReachedLeaf& writer, std::uintptr_t origin, const abi::RowSource& source,
                         const LevelShape& shape);

} // namespace ferry::runtime
