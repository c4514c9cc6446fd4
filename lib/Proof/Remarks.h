#pragma once

#include "Proof/Summarize.h"

namespace ferry {

/// Explains what moves, what is proved, and which checks remain.
void addRemarks(Kernel &K, const SummarySources &Sources);

} // namespace ferry
