// Functions that exist only in kernels, where the plugin gives them their meaning (see lib/Kernel/Markers.h).
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

namespace ferry::detail {

[[gnu::const]] std::int64_t current_index(unsigned dimension) noexcept __asm__("ferry.index");
/// Past the launch's last index in that dimension.
[[gnu::const]] std::int64_t end_index(unsigned dimension) noexcept __asm__("ferry.end");
[[gnu::const]] void* device_status() noexcept __asm__("ferry.status");
[[gnu::const]] std::uint64_t kernel_tag() noexcept __asm__("ferry.tag");
/// Ends the calling thread's part in the launch.
[[noreturn]] void abandon() noexcept __asm__("ferry.abandon");

[[gnu::const]] void* unchecked_address(const volatile void* address) noexcept __asm__("ferry.unchecked");
/// These bytes are the calling index's alone, and it reaches no others of their array.
void claim_part(const void* first, std::size_t bytes) noexcept __asm__("ferry.claim");

// A block is the threads that share memory: a GPU's block, or one task on the CPU device.
enum class GridFact : std::uint8_t { thread, threads, block, blocks, lanes };
[[gnu::const]] std::uint64_t grid_fact(GridFact which) noexcept __asm__("ferry.grid");

#ifdef FERRY_DEVICE_PASS
/// Whether threads come in warps of 32 or 64 lanes, as on a GPU.
inline bool has_warps() noexcept { return grid_fact(GridFact::lanes) > 1; }
/// The `word` of another lane in the warp.
std::uint32_t shuffle(std::uint32_t word, std::uint32_t lane) noexcept __asm__("ferry.shuffle");
void barrier() noexcept __asm__("ferry.barrier");
/// Each call in the inlined kernel has memory of its own. Both arguments are constants.
void* shared_memory(std::size_t bytes, std::size_t alignment) noexcept __asm__("ferry.shared");
/// Says that the value is the same for all of a team.
[[gnu::const]] std::int64_t uniform(std::int64_t value) noexcept __asm__("ferry.uniform");
#else
// A team's kernel is compiled for the host too, where no team exists to call it with.
inline bool has_warps() noexcept { return false; }
inline std::uint32_t shuffle(std::uint32_t /*word*/, std::uint32_t /*lane*/) noexcept { std::abort(); }
inline void barrier() noexcept { std::abort(); }
inline void* shared_memory(std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept { std::abort(); }
inline std::int64_t uniform(std::int64_t value) noexcept { return value; }
#endif

/// Memory for the blocks' partial results, with a constant number of bytes for each.
void reserve_partials(std::size_t bytes) noexcept __asm__("ferry.reserve_partials");
[[gnu::const]] void* partials() noexcept __asm__("ferry.partials");
// The device library defines these three.
void store_partial(std::uint64_t position, std::uint32_t word) noexcept __asm__("ferry_store_partial");
std::uint32_t load_partial(std::uint64_t position) noexcept __asm__("ferry_load_partial");
bool is_last_block() noexcept __asm__("ferry_is_last_block");

[[noreturn]] void subscript_fault(std::size_t subscript, std::size_t size) noexcept __asm__("ferry_subscript_fault");

constexpr std::size_t checked_subscript(std::size_t subscript, std::size_t size) {
  if (subscript >= size) {
#ifdef FERRY_DEVICE_PASS
    subscript_fault(subscript, size);
#else
    std::abort();
#endif
  }
  return subscript;
}

template <class T, std::size_t Count> T* shared_array() {
  return static_cast<T*>(shared_memory(Count * sizeof(T), alignof(T)));
}

} // namespace ferry::detail
