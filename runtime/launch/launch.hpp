#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Runs one `offload`. Whatever fails before the kernel starts leaves all data as it was.
/// If it `is_lazy`, its arrays stay on the thread's shelf, also after a failure.
void launch(const abi::Site& site, Device& device, const abi::Domain& domain, const void* root, bool is_lazy);

} // namespace ferry::runtime
