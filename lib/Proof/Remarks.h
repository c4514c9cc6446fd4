// Explains to the user what a kernel moves, what is proved of it, and which checks remain in it.
#pragma once

#include "Proof/Summarize.h"

namespace ferry {

std::vector<Remark> explainKernel(const Kernel &K, const SummarySources &Sources, const SourceFiles &Files,
                                  bool ChecksBounds);

} // namespace ferry
