// Turns a nest of loops into one loop, whose rounds many blocks can then share.
//
//     for (a = 0; a < m; ++a)                 for (r = 0; r < m * n; ++r)
//       for (b = 0; b < n; ++b)        =>       s += x(r / n, r % n);
//         s += x(a, b);
//
// The division has a cost, so this only pays where a launch has few indices.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Returns whether there was such a nest.
bool collapseNests(Draft &D);

} // namespace ferry
