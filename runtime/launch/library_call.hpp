// Runs `offload_args`, which hands device addresses to a function of the user's. No lock is held while the user's
// function runs, so it may use Ferry too.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// Puts the arrays on the device, and replaces each one's address by the device's.
abi::Call* begin_call(const abi::Site& site, Device& device, std::span<abi::Array> arrays, void*& stream);
/// Brings the written arrays back, unless an exception is `unwinding`, and frees the call.
void end_call(abi::Call* call, bool unwinding);

} // namespace ferry::runtime
