// Runs one `offload`. `run_phases` in launch.cpp shows the whole of it.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Whatever fails before the kernel starts leaves all data as it was. If the launch `is_lazy`, its arrays stay on the
/// thread's shelf, also after a failure. Otherwise they come back before this returns.
void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root, bool is_lazy);

} // namespace ferry::runtime
