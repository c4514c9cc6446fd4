// Runs launches that follow each other in the source as one kernel (see lib/Schedule/Fusion.h).
//
// Each part is checked and proved as if it ran alone, and is then held back by its device. Any other use of the device
// sends the held launches off one by one. If the last part comes first, and all fit together, the fused kernel runs.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Takes the place of `Device::launch` for the tuned variant of a kernel. It needs the device's lock.
void launch_or_hold(Device& device, const KernelLaunch& request, const BoundKernel& kernel, const Reach& reach,
                    Device::Outlook outlook);

} // namespace ferry::runtime
