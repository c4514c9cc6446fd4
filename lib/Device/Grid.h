#pragma once

#include "Device/Instance.h"

namespace ferry {

/// Surrounds the thread's call of the body with the loops, or the test, that give it its share of the indices.
void mapOntoGrid(const Instance &In);

} // namespace ferry
