// Copies the pieces of an atlas to and from one block of a device's memory. Each call counts as one copy.
#pragma once

#include "devices/device.hpp"
#include "memory/atlas.hpp"

namespace ferry::runtime {

/// They need the device's lock. `block` is where the offset 0 lies. A `record` is as for a `Twin`, and may be null: it
/// has room for all offsets, and keeps what was sent, so that only bytes which differ from it come back.
void upload_packed(Device& device, std::byte* block, const Atlas& atlas, HostRange packed, Label label,
                   std::byte* record = nullptr);
void download_packed(Device& device, const std::byte* block, const Atlas& atlas, HostRange packed, Label label,
                     std::byte* record = nullptr);

} // namespace ferry::runtime
