// Host memory that a GPU reads and writes directly. It comes from `mmap` and is then pinned, so it outlives the driver.
#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

void* allocate_pinned(Device& device, std::size_t bytes);
void free_pinned(Device& device, void* memory, std::size_t bytes);

} // namespace ferry::runtime
