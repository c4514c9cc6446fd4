// Runs launches that follow each other in the source as one kernel (see lib/Schedule/Fusion.h).
//
// Each part is checked and proved as if it ran alone, and is then deferred by its device's queue. Any other use of the
// device sends the deferred launches off one by one. If the last part arrives before that, and all the parts fit
// together, the fused kernel runs in their place.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Takes the place of `Queue::launch` for a kernel that is a part of a fusion. `known` has assumptions that are true of
/// the launch. It needs the device's lock.
void launch_as_part(Device& device, const KernelLaunch& request, const BoundKernel& kernel, const Reach& reach,
                    Outlook outlook, abi::Assumptions known);

} // namespace ferry::runtime
