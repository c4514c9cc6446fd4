// Finds the races that no launch of a kernel could avoid, so that they are compile errors rather than errors at run
// time.
#pragma once

#include "Proof/Summarize.h"

namespace ferry {

/// Reports a collision that none of the made-up launches avoids. Only with `TriesSpecialValues` do those include ones
/// with special values (see SpecialLaunches.h); leave it off while the summary can still be improved.
///
/// Returns whether, with ordinary values, an access that the summary cannot describe seems to collide. A real launch
/// might then be refused though it has no race.
bool findCertainRaces(const Kernel &K, const SummarySources &Sources, bool TriesSpecialValues, Findings &Found);

} // namespace ferry
