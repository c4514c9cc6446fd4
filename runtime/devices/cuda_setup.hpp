// Opens NVIDIA's driver on machines and in containers as they come, and says what to do when it does not start.
#pragma once

#include <string_view>

namespace ferry::runtime {

/// Opens libcuda.so.1, and makes it what libomptarget gets for "libcuda.so". Null if there is no driver.
void* open_cuda_driver();

/// The way out of a failure of `cuInit`.
std::string_view advice_for_cuda_error(int result);

} // namespace ferry::runtime
