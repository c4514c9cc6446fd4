// An OpenCL device, whose copies and launches go on one queue that keeps their order.
#pragma once

#include "devices/backend.hpp"
#include "devices/opencl.hpp"

namespace ferry::runtime {

/// Returns null if the machine has none. `dlerror` then says why.
void* open_opencl_loader();

std::unique_ptr<Backend> make_opencl_backend(const OpenClDevice& device);

} // namespace ferry::runtime
