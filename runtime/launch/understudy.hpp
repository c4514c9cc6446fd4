// Decides whether a kernel's understudy takes a launch. See `abi::Plan::understudy`.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Returns the understudy if that spares a scope the wait for a number, and passes its proof. Otherwise it returns the
/// kernel itself, whose proof knows the number. The caller holds no lock.
BoundKernel& kernel_or_understudy(Device& device, BoundKernel& kernel, const abi::Domain& shape,
                                  const abi::Module& module, const void* root);

} // namespace ferry::runtime
