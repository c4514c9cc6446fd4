// Lets a short kernel take its floating-point launch values from the device's memory, where earlier kernels put them.
//
//   scale = block.scale;   =>   scale = block.late_values & bit ? block.scalars[offset in block.scale] : block.scale;
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Call this for the general variant, before its markers are lowered.
void acceptLateValues(const Instance &In);

} // namespace ferry
