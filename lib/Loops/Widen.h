// Turns loops into further dimensions of the launch, as if the user had wrapped them too.
//
//     index i:  for (j = 1; j < n; ++j) b[i * n + j] = 0;      =>      index (i, r):  b[i * n + 1 + r] = 0;
//
// Every index then repeats what comes before the loop, and the one with the last round does what comes after it.
// Several loops with equally many rounds can become one dimension, also from inside a loop that stays. If the count
// follows the indices, as in a triangle, the dimension has room for the greatest.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Returns whether it has added a dimension.
bool widen(Draft &D);

} // namespace ferry
