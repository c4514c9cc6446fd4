// Opens NVIDIA's driver, finds its GPUs, and says what to do when it does not start.
#pragma once

#include <string>
#include <string_view>

namespace ferry::runtime {

/// Returns null if there is no driver.
void* open_cuda_driver();

/// Returns a number such as 12040, which is spelt "12.4", or zero if the driver does not say.
int cuda_version(void* driver);
std::string spell_cuda_version(int version);

/// Returns what the user can do about a failure of `cuInit`.
std::string_view advice_for_cuda_error(int result);

} // namespace ferry::runtime
