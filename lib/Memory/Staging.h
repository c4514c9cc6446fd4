// Plans what a `preload` moves: every array that its object leads to, or the object itself if that is plain data.
#pragma once

#include "Kernel/Arguments.h"

namespace ferry {

struct Staging : LeafPlan {
  /// If the object has no array that can move: the first member that stands in the way.
  const Atom *Obstacle = nullptr;
};

/// `Root` holds one reference, to the object.
Staging planStaging(const TypeLayout &Root, bool Mutable);

} // namespace ferry
