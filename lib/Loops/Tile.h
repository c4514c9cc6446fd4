// Tiles a loop whose loads several indices share, as in a matrix product or in all pairs of particles.
//
// A block takes a tile of indices, and each of its threads a small grid of those. The block copies the operands of a
// few rounds into shared memory. For each round, a thread reads one value for each of its rows and columns, and then
// runs the round for all its indices from registers. The round may compute anything (see Pieces.h).
//
// If there are too few tiles for the GPU and the loop only folds, several blocks share a tile's rounds.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Adds the forms "tiled" and "broad", after those of Product.h.
void addTiles(Draft &Original);

} // namespace ferry
