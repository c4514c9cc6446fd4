// Functions that exist only in kernels, where the plugin gives them their meaning (see lib/Analysis/Markers.h).
#pragma once

#include <cstdint>

namespace ferry::detail {

[[gnu::const]] std::int64_t current_index(unsigned dimension) noexcept __asm__("ferry.index");
[[gnu::const]] void* device_status() noexcept __asm__("ferry.status");
[[gnu::const]] std::uint64_t kernel_tag() noexcept __asm__("ferry.tag");
/// Ends the calling thread's part in the launch.
[[noreturn]] void abandon() noexcept __asm__("ferry.abandon");

} // namespace ferry::detail
