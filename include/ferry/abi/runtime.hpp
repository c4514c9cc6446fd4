// The calls and records through which compiled programs reach libferry.
//
// Nothing here depends on a C++ standard library, so libstdc++ and libc++ programs share one runtime.
// A released record or function never changes: a new shape gets a new version.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): these records have the layout that C would give them.
namespace ferry::abi {

/// The version of `Module`, and of the manifest and images that it points to.
inline constexpr std::uint32_t format_version = 2;

inline constexpr unsigned max_rank = 3;

/// The elements of a vector, a span or a type like them.
struct Extent {
  const void* data;
  std::uint64_t count;
};

using ExtentFunction = Extent (*)(const void* container);

/// All that one object file holds for the runtime. The plugin emits it.
struct Module {
  std::uint32_t version;
  const char* source;
  const char* images; ///< LLVM offload binaries, end to end.
  std::uint64_t images_size;
  const char* manifest; ///< An encoded `Manifest`.
  std::uint64_t manifest_size;
  std::uint64_t checksum; ///< Of the images, then the manifest.
  const ExtentFunction* extents;
  void* state; ///< The runtime's; null at first.
};

/// One call of `offload`, `offload_args` or `preload` in the source.
struct Site {
  Module* module;
  std::uint64_t index; ///< Into `Manifest::sites`.
};

enum class Family : std::uint8_t { cpu, cuda, amd };

struct DeviceId {
  Family family;
  std::int32_t ordinal;
};

/// A bound that was too large for an index.
inline constexpr std::int64_t unrepresentable = INT64_MAX;

/// The indices of a launch, slowest dimension first. Zero in `block` or `grid` leaves the choice to Ferry.
struct Domain {
  std::int64_t begin[max_rank];
  std::int64_t end[max_rank];
  std::int64_t block[max_rank];
  std::int64_t grid[max_rank];
};

struct Counters {
  std::uint64_t launches;
  std::uint64_t copies_to_device;
  std::uint64_t copies_to_host;
  std::uint64_t bytes_to_device;
  std::uint64_t bytes_to_host;
};

/// A line of the source, for calls that have no `Site`.
struct Place {
  const char* file;
  std::uint32_t line;
};

struct Array {
  const void* data;
  std::uint64_t bytes;
  std::uint64_t alignment;
  bool written;
};

/// The numbers from `begin` to `end` of an array of integers, each of which picks one of `size` elements.
struct Targets {
  const void* numbers;
  std::uint32_t width; ///< In bytes.
  bool is_signed;
  std::uint64_t begin, end, size;

  bool operator==(const Targets&) const = default;
};

/// A handle's share of a device's memory.
struct Staging;
/// An `offload_args` that is under way.
struct Call;

/// Null on success; otherwise a message that lasts until the thread's next failure.
using Failure = const char*;

// A null `device` stands for the current one.
#pragma GCC visibility push(default)
extern "C" {
void ferry_v1_add_module(Module* module) noexcept;
void ferry_v1_remove_module(Module* module) noexcept;

Failure ferry_v1_launch(const Site* site, const DeviceId* device, const Domain* domain, const void* root) noexcept;
Failure ferry_v1_wait() noexcept;

Failure ferry_v1_stage(const Site* site, const DeviceId* device, const void* root, Staging** staging) noexcept;
/// Ends a staging, also on failure. If it `leaves_faults`, a kernel's is for a later call to report.
Failure ferry_v1_release(Staging* staging, bool leaves_faults) noexcept;

/// Allocates device memory, and sets `array->data` to its address. A launch finds it by that address.
Failure ferry_v1_allocate(const DeviceId* device, Array* array, bool zeroed, Place place, Staging** staging) noexcept;
/// The same for device memory that stays someone else's.
Failure ferry_v1_lend(const DeviceId* device, const Array* array, Place place, Staging** staging) noexcept;
/// Copies memory as kernels would see it: either side may be staged, allocated or lent.
Failure ferry_v1_copy(void* to, const void* from, std::size_t bytes, Place place) noexcept;
/// Gives the same number for a range only while what kernels would see in it stays the same; or 0, if it cannot tell.
/// With `as_on_host`, that is also 0 unless a plain launch has left the range on a device without writing it.
Failure ferry_v1_edition(const void* data, std::size_t bytes, bool as_on_host, std::uint64_t* number) noexcept;
/// Fails unless the targets, as kernels would see them, are distinct and in range.
Failure ferry_v1_check_scatter(const Targets* targets, Place place) noexcept;

/// Host memory, aligned to a page, that the current device copies fastest.
Failure ferry_v1_allocate_pinned(std::size_t bytes, void** memory) noexcept;
void ferry_v1_free_pinned(void* memory, std::size_t bytes) noexcept;

/// Replaces each array's address by the device's, and yields the device's native stream.
Failure ferry_v1_begin_call(const Site* site, const DeviceId* device, Array* arrays, std::size_t count, void** stream,
                            Call** call) noexcept;
/// Ends it, also on failure. While `unwinding`, nothing comes back.
Failure ferry_v1_end_call(Call* call, bool unwinding) noexcept;

/// Writes at most `*count` devices, and sets `*count` to how many there are.
Failure ferry_v1_list_devices(DeviceId* devices, std::size_t* count) noexcept;
Failure ferry_v1_current_device(DeviceId* device) noexcept;
/// Fails if there is no such device. The name lasts as long as the process.
Failure ferry_v1_device_name(const DeviceId* device, const char** name) noexcept;

void ferry_v1_counters(Counters* counters) noexcept;
/// Ends the process, for programs that are built without exceptions.
[[noreturn]] void ferry_v1_die(Failure failure) noexcept;
}
#pragma GCC visibility pop

} // namespace ferry::abi
// NOLINTEND(modernize-avoid-c-arrays)
