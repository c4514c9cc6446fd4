// Lets a few threads each go through many indices, with the loads of several in flight (see Batches.h).
#pragma once

#include "Loops/Draft.h"
#include "Loops/Fetch.h"

namespace ferry {

/// Puts the body in a counted loop over the numbers of all indices of those dimensions. With `IsNarrow`, the kernel has
/// one dimension, whose indices lie within 31 bits.
void loopOverIndices(Draft &D, llvm::ArrayRef<uint32_t> Dimensions, bool IsNarrow = false);
CountedLoop loopOverIndicesIn(const Nest &Code);

/// The rounds of that loop which a thread takes.
struct EveryNth {
  llvm::Value *First, *Stride;

  /// Deals them out to all threads of the grid.
  static EveryNth inGrid(Writer &W);
};

/// Has each thread take its share of that loop. Returns the size of a batch.
unsigned shareIndices(Draft &D, const CountedLoop &Counted, const Fetches &Ahead, bool AllowsRuns,
                      llvm::function_ref<EveryNth(Writer &)> Mine = EveryNth::inGrid);

} // namespace ferry
