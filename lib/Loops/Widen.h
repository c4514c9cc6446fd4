// Turns loops into further dimensions of the launch, as if the user had wrapped them too.
//
//     index i:  for (j = 1; j < n - 1; ++j) b[i * n + j] = ...      =>      index (i, r):  j = 1 + r;  b[i * n + j] =
//     ...
//
// Every index then repeats what comes before the loop, and the one with the last round does what comes after it.
// Several loops with equally many rounds can become one dimension, also from inside a loop that stays.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Returns whether it has added a dimension.
bool widen(Draft &D);

} // namespace ferry
