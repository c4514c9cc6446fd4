// An OpenCL device, whose copies and launches go on one queue that keeps their order.
#pragma once

#include "core/kept_handlers.hpp"
#include "devices/backend.hpp"
#include "devices/opencl.hpp"
#include "host/threads.hpp"

namespace ferry::runtime {

/// Goes around the calls in which a driver may load libraries or start threads.
struct InsideDriver {
  const KeptHandlers handlers;
  const StartingServiceThreads threads;
};

/// Returns null if the machine has none. `dlerror` then says why.
void* open_opencl_loader();

std::unique_ptr<Backend> make_opencl_backend(const OpenClDevice& device);

} // namespace ferry::runtime
