#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Runs one `offload`. Whatever fails before the kernel starts leaves all data as it was.
void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root);

} // namespace ferry::runtime
