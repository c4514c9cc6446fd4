// Finds the atomic updates that many indices may make to one element, and has threads combine them beforehand.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Whether a touch is such an update, and may be combined with the others of its element. One whose address follows all
/// of the `Rank` indices, as in a scatter to a mesh's neighbours, meets few others.
bool mayCollide(const Touch &T, const Nest &Code, unsigned Rank, ReshapeRules Rules);

/// Gives those updates `CollidingMetadata`, so that a warp can make one for all of its lanes.
void markCollidingUpdates(Kernel &K, ReshapeRules Rules);

/// Adds the form "gathered" if the updated elements are the same along some dimensions, as in `y[j] += a[i][j]`. Each
/// thread then goes along those, and makes one update at its end.
void addGathered(Draft &Original);

} // namespace ferry
