// `offload_args`. No lock is held while the user's function runs, so it may use Ferry too.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Replaces each array's address by the device's.
abi::Call* begin_call(const abi::Site& site, Device& device, std::span<abi::Array> arrays, void*& stream);
void end_call(abi::Call* call, bool unwinding);

} // namespace ferry::runtime
