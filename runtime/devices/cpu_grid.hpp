// Simulates a GPU's grid on the CPU device, for kernels that were compiled with `cpu-schedule=gpu`. It is slow, and
// exists so that tests can run a GPU's schedules where there is no GPU.
#pragma once

#include "devices/backend.hpp"

#include <ferry/abi/kernel.hpp>

namespace ferry::runtime {

/// Calls the kernel once for each thread of the grid. Returns false if the host has no room for the threads' stacks.
[[nodiscard]] bool simulate_grid(abi::CpuKernel kernel, const void* arguments, const Geometry& geometry);

} // namespace ferry::runtime
