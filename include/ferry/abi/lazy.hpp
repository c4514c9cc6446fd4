// The calls that the plugin adds to optimised host code, so that arrays can stay on a device between plain launches.
//
// After a lazy launch, a thread must tell the runtime before it touches any memory, until it calls `ferry_v1_sync`. It
// must sync before it runs code that does not, and before another thread can learn what it has done. The functions in
// runtime.hpp take care of the arrays that they are given. None of these reports a failure: one that persists ends the
// process.
#pragma once

#include <ferry/abi/runtime.hpp>

namespace ferry::abi {

// NOLINTNEXTLINE(performance-enum-size): generated code passes it as a word.
enum class Touch : std::uint32_t {
  read,
  write,   ///< Perhaps only a part of the range, or none of it.
  discard, ///< All of the range is about to be overwritten or freed.
};

/// Addresses that need no `ferry_v1_touch`. They are signed, so that a range may start below zero.
struct Window {
  std::int64_t begin, end;
};

/// A thread has this many windows for reading, and then as many for the other touches.
inline constexpr std::uint32_t window_count = 128;

#pragma GCC visibility push(default)
extern "C" {
Failure ferry_v1_launch_lazily(const Site* site, const DeviceId* device, const Domain* domain,
                               const void* root) noexcept;

/// The calling thread's. They never move.
const Window* ferry_v1_windows() noexcept;
/// Makes a range safe to touch, and opens a window around it.
void ferry_v1_touch(std::int64_t begin, std::int64_t end, Touch how, std::uint32_t window) noexcept;
/// Makes a string safe to read, up to its zero.
void ferry_v1_touch_text(const char* text) noexcept;
/// Discards a block whose size only its allocator knows. `deallocator` is the function that is about to free it.
void ferry_v1_discard_block(void* block, const void* deallocator) noexcept;

/// Waits for the thread's lazy launches, and copies nothing.
void ferry_v1_settle() noexcept;
/// Brings everything back, and keeps nothing on any device.
void ferry_v1_sync() noexcept;
}
#pragma GCC visibility pop

} // namespace ferry::abi
