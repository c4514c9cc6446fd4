#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Layout.h"

#include "ferry/abi/manifest.hpp"

namespace ferry {

/// What a `preload` moves: every array that its object reaches, or the object itself if that is plain data.
struct Staging {
  abi::Plan Plan;
  std::vector<const TypeLayout *> LeafContainers;
  /// Set if the object has no array that can move: the first member that stands in the way.
  const Atom *Obstacle = nullptr;
};

/// `Root` holds one reference, to the object.
Staging planStaging(const TypeLayout &Root, bool Mutable);

} // namespace ferry
