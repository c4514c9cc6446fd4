#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Each collective places the barriers that it would need anywhere. This removes those of the body that part no store
/// to a tile from another access to that tile, as between two tiles that are filled one after the other.
void thinBarriers(const Instance &In);

} // namespace ferry
