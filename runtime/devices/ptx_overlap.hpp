// Lets kernels that were compiled for an older NVIDIA GPU start early on one that can do that.
#pragma once

#include <string>
#include <string_view>

namespace ferry::runtime {

/// Returns PTX for sm_90 in which each entry first waits for the kernel before it, as the compiler's own for sm_90
/// does. The PTX must be the compiler's, for an older architecture. Returns nothing if its version is too old.
std::string with_overlap(std::string_view ptx);

} // namespace ferry::runtime
