// Opens libomptarget so that it leaves the rest of the process alone.
//
// Left to itself, it starts the OpenMP runtime, which aborts on settings that it dislikes or beside another copy of
// itself, and may bind the thread to a core. It also starts every GPU that an image suits, and opens the vendors'
// libraries by names that only their development packages have. It has no setting for any of that, so a few of its
// imports are redirected.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <functional>
#include <set>

namespace ferry::runtime {

/// Call it once. Fails if the library is not installed.
void* open_libomptarget();

/// A GPU as its vendor's library names it: a `CUdevice`, or HSA's agent.
using VendorGpu = std::pair<abi::Family, std::uint64_t>;

/// Calls `work`. Meanwhile libomptarget believes that no image suits any GPU but those in `admitted`.
void on_behalf_of_ferry(const std::set<VendorGpu>& admitted, const std::function<void()>& work);

// These two hold for what libomptarget does on Ferry's behalf.
/// The `e_flags` of a code object that suits every admitted AMD GPU. They name gfx803, for which Ferry makes no code.
inline constexpr std::uint32_t any_amd_gpu = 0x2a;
/// The stack that a recursive kernel gets on an AMD GPU, beyond its own frame.
inline constexpr std::uint32_t amd_recursion_bytes = 16 << 10;

} // namespace ferry::runtime
