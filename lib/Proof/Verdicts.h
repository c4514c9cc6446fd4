// What can be said of a summary before any launch value is known.
//
// The prover is asked about a fixed series of made-up launches. That decides only when the user hears of a race, and
// which checks the tuned variant drops: each real launch is proved with its own values.
#pragma once

#include "Proof/Summarize.h"

namespace ferry {

/// Reports a collision that none of the launches avoids.
void findCertainRaces(Kernel &K, const SummarySources &Sources);

/// Marks the checks that a launch can be proved to pass, in the summary and in the code.
void hoistChecks(Kernel &K, const SummarySources &Sources);

} // namespace ferry
