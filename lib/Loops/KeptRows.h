// Finds what the loops of an index can pass on to each other in registers.
#pragma once

#include "Loops/Batches.h"

namespace ferry {

/// The loops must follow each other.
std::vector<KeptRow> findKeptRows(const Nest &Code, llvm::ArrayRef<CountedLoop> Loops);

} // namespace ferry
