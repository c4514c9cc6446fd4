// Teams on the CPU device. The code from one barrier to the next is a *phase*, which becomes a loop over the members.
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Makes the body, whose markers are not yet lowered, run the whole team whose first member has the context's indices.
void loopOverMembers(const Instance &In);

} // namespace ferry
