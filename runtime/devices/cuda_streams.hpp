// Works beside the program's own CUDA streams, and on them.
#pragma once

#include "devices/cuda_driver.hpp"
#include "devices/foreign_streams.hpp"

namespace ferry::runtime {

/// `own` is the backend's stream, or null if its operations block.
std::unique_ptr<ForeignStreams> make_cuda_streams(const CudaDriver& driver, CudaDriver::Handle context, int ordinal,
                                                  CudaDriver::Handle own);

/// The context must be current.
void launch_on_stream(const CudaDriver& driver, CudaDriver::Handle stream, const KernelLaunch& request, bool overlaps);

} // namespace ferry::runtime
