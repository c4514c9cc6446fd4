// Functions that exist only in kernels. They have no definition, because the plugin replaces each call with code for
// the device (see lib/Kernel/Markers.h).
#pragma once

#include <cstddef>
#include <cstdint>

// The host may emit a kernel too, if only for the debugger. It never runs these calls, but they must link.
#define FERRY_INTRINSIC(symbol) __asm__(symbol) __attribute__((weak))

namespace ferry::detail {

/// The plugin makes this true while it emits kernels, so it suits a plain `if` but not `if constexpr`. Ferry's headers
/// never test a device's macros, since every file would then need a second parse.
enum : bool { in_kernel = false }; // NOLINT(*-use-enum-class)

[[gnu::const]] std::int64_t current_index(unsigned dimension) noexcept FERRY_INTRINSIC("ferry.index");
/// Returns one more than the launch's last index in that dimension.
[[gnu::const]] std::int64_t end_index(unsigned dimension) noexcept FERRY_INTRINSIC("ferry.end");
/// Returns how many indices come before the current one in the serial loop.
[[gnu::const]] std::uint64_t serial_place() noexcept FERRY_INTRINSIC("ferry.place");
/// Returns the same number, of which the proof then knows nothing.
[[gnu::const]] std::uint64_t undescribed(std::uint64_t number) noexcept FERRY_INTRINSIC("ferry.opaque");
/// Returns `actual`, which the proof takes to be `described`. Over the whole launch, the two must have the same values.
[[gnu::const]] std::uint64_t permuted(std::uint64_t actual, std::uint64_t described) noexcept
    FERRY_INTRINSIC("ferry.permuted");
/// Returns the `abi::Status` through which the kernel reports faults and output.
[[gnu::const]] void* device_status() noexcept FERRY_INTRINSIC("ferry.status");
/// Returns the tag that the runtime gave this launch, by which it recognises the launch in a fault record.
[[gnu::const]] std::uint64_t kernel_tag() noexcept FERRY_INTRINSIC("ferry.tag");
/// Stops the calling thread after a fault.
[[noreturn]] void abandon() noexcept FERRY_INTRINSIC("ferry.abandon");

/// Returns the same address, and leaves the accesses through the result out of the race proof.
[[gnu::const]] void* unchecked_address(const volatile void* address) noexcept FERRY_INTRINSIC("ferry.unchecked");
/// Tells the race proof that these bytes belong to the calling index alone. The kernel then checks that the index
/// touches no other bytes of that array.
void claim_part(const void* first, std::size_t bytes) noexcept FERRY_INTRINSIC("ferry.claim");

// A block is a group of threads that share memory: a GPU's block, or one task on the CPU device. The facts are the
// thread's number in its block, the threads in a block, the block's number, the number of blocks, and the lanes in a
// warp.
enum class GridFact : std::uint8_t { thread, threads, block, blocks, lanes };
[[gnu::const]] std::uint64_t grid_fact(GridFact which) noexcept FERRY_INTRINSIC("ferry.grid");

/// The types of the operands of a product of tiles. lib/Kernel/TileProduct.h describes such a product.
enum class MatrixElement : std::uint8_t { bfloat16, float16, float32, int8, uint8 };
/// A product's threads work in crews of this many, each of which takes half as many rows at a time.
inline constexpr std::uint32_t crew_size = 128;
/// An operand's lines are cut into pieces of this many bytes, and those into runs. Eight pieces are aligned together.
inline constexpr std::uint32_t piece_bytes = 128, run_bytes = 16, matrix_alignment = 8 * piece_bytes;

/// Returns true on a GPU, where threads run in warps of 32 or 64 lanes.
inline bool has_warps() noexcept { return in_kernel && grid_fact(GridFact::lanes) > 1; }
/// Returns the `word` that another lane of the warp passes.
std::uint32_t shuffle(std::uint32_t word, std::uint32_t lane) noexcept FERRY_INTRINSIC("ferry.shuffle");
/// Returns the votes of the caller's group of 32 lanes, one to a bit.
std::uint32_t ballot(bool vote) noexcept FERRY_INTRINSIC("ferry.ballot");
/// Returns the lanes of that group whose `word` has the same lowest byte as the caller's.
std::uint32_t peers(std::uint32_t word) noexcept FERRY_INTRINSIC("ferry.peers");
void barrier() noexcept FERRY_INTRINSIC("ferry.barrier");
/// Returns memory that the block shares. After inlining, each call in the kernel gets separate memory. Both arguments
/// must be constants.
void* shared_memory(std::size_t bytes, std::size_t alignment) noexcept FERRY_INTRINSIC("ferry.shared");
/// Returns such memory for a tile that members may write, and whose accesses the plugin must therefore prove.
void* writable_memory(std::size_t bytes, std::size_t alignment) noexcept FERRY_INTRINSIC("ferry.writable_shared");
/// Returns the value, and tells the plugin that it is the same for all members of a team.
[[gnu::const]] std::int64_t uniform(std::int64_t value) noexcept FERRY_INTRINSIC("ferry.uniform");
/// Starts a collective of a `Warp`. A kernel with one has warps on every device.
void meet_in_warp() noexcept FERRY_INTRINSIC("ferry.meet");
/// Returns a thread's seat in a product of tiles, and the thread that has a seat. Both lie in the same warp.
[[gnu::const]] std::uint32_t seat_of(std::uint32_t thread) noexcept FERRY_INTRINSIC("ferry.seat");
void multiply_tiles(void* sums, std::uint32_t seat, std::uint32_t threads, std::uint32_t rows, std::uint32_t columns,
                    std::uint32_t depth, const void* left, MatrixElement left_element, bool left_runs_along_depth,
                    const void* right, MatrixElement right_element, bool right_runs_along_depth, bool waits) noexcept
    FERRY_INTRINSIC("ferry.multiply");

/// Asks the runtime for this many bytes for each block's partial results. `bytes` must be a constant, and `partials`
/// returns the memory.
void reserve_partials(std::size_t bytes) noexcept FERRY_INTRINSIC("ferry.reserve_partials");
[[gnu::const]] void* partials() noexcept FERRY_INTRINSIC("ferry.partials");
/// Marks the place that only the block which finishes last comes to. The plugin concludes its own reductions there.
void concluding() noexcept FERRY_INTRINSIC("ferry.concluding");
/// Stands for the operation of such a reduction.
[[gnu::const]] std::uint64_t combine_words(std::uint64_t a, std::uint64_t b) noexcept FERRY_INTRINSIC("ferry.combine");
// device_library/services.hpp defines these four.
void store_partial(std::uint64_t position, std::uint32_t word) noexcept FERRY_INTRINSIC("ferry_store_partial");
std::uint32_t load_partial(std::uint64_t position) noexcept FERRY_INTRINSIC("ferry_load_partial");
bool is_last_block() noexcept FERRY_INTRINSIC("ferry_is_last_block");
/// Returns true once a thread has faulted, in this kernel or in one that was queued before it.
bool has_faulted() noexcept FERRY_INTRINSIC("ferry_has_faulted");

[[noreturn]] void subscript_fault(std::size_t subscript, std::size_t size) noexcept
    FERRY_INTRINSIC("ferry_subscript_fault");

/// Returns `subscript` if it is below `size`. Otherwise a kernel faults, and the host aborts.
constexpr std::size_t checked_subscript(std::size_t subscript, std::size_t size) {
  if (subscript >= size) {
    if (in_kernel)
      subscript_fault(subscript, size);
    __builtin_abort();
  }
  return subscript;
}

/// A base that forbids copying and moving. A tile then cannot leave the scope that made it, and so cannot be read after
/// a later iteration of a loop has refilled its shared memory.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

template <class T, std::size_t Count> T* shared_array() {
  return static_cast<T*>(shared_memory(Count * sizeof(T), alignof(T)));
}

} // namespace ferry::detail

#undef FERRY_INTRINSIC
