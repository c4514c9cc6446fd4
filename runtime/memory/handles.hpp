// The work of `preload`, `Buffer` and `lend`. ferry/abi/runtime.hpp has the contracts of these functions.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

abi::Staging* stage(const abi::Site& site, Device& device, const void* root);
/// These two return null for an empty array.
abi::Staging* allocate_buffer(Device& device, abi::Array& array, bool zeroed, abi::Place place);
abi::Staging* lend(Device& device, const abi::Array& array, abi::Place place);
void release(abi::Staging* staging, bool leaves_faults);

/// Either side may be on the host, or held by a handle on any device.
void copy(HostRange to, HostRange from, abi::Place place);
/// Returns where the host can read what kernels would see in the range: the range itself, or a copy in `fetched`.
const void* for_reading(HostRange range, abi::Place place, std::vector<std::byte>& fetched);

std::uint64_t edition(HostRange range, bool as_on_host);

} // namespace ferry::runtime
