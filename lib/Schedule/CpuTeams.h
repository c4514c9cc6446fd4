// Runs a whole team on one CPU thread. Each segment, the code from one barrier to the next, becomes a loop over the
// members, and a variable that outlives its segment becomes an array:
//
//     t = f(rank);  tile[rank] = t;            for (m : members) { t[m] = f(m);  tile[m] = t[m]; }
//     barrier;                          =>
//     y[i] = t + tile[0];                      for (m : members) y[first + m] = t[m] + tile[0];
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Makes the body run the whole team whose first member has the context's indices. The body's markers must not be
/// lowered yet.
void loopOverMembers(const Instance &In);

} // namespace ferry
