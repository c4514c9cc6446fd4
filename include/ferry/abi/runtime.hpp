// The calls and records through which compiled programs reach libferry.
//
// Nothing here depends on a C++ standard library, so libstdc++ and libc++ programs share one runtime.
//
// A released function never changes, and nor does a record that programs pass to one. A new shape takes a new function,
// which an older libferry lacks, so the loader refuses the program. `Module` and `Site` say how they grow.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): these records have the layout that C would give them.
namespace ferry::abi {

/// Says how a module's manifest is encoded. A record that only gains a field keeps the version (see encoding.hpp).
inline constexpr std::uint32_t format_version = 2;

inline constexpr unsigned max_rank = 3;

/// Where the elements of a vector, a span or a type like them start, and how many there are.
struct Extent {
  const void* data;
  std::uint64_t count;
};

using ExtentFunction = Extent (*)(const void* container);

/// All that one object file holds for the runtime. The plugin emits it. Its members never move. New data belongs in the
/// manifest. What needs the linker, such as a table of addresses, goes at the end, and the runtime reads it only if a
/// field of the manifest says that it is there.
struct Module {
  std::uint32_t version;
  const char* source;
  const char* images; ///< LLVM offload binaries, end to end.
  std::uint64_t images_size;
  const char* manifest; ///< An encoded `Manifest`.
  std::uint64_t manifest_size;
  std::uint64_t checksum;        ///< `abi::checksum` of the images and the manifest.
  const ExtentFunction* extents; ///< One for each type of container that the plans name.
  void* state;                   ///< Null until the runtime has read the module, and then the runtime's own.
  const void* const* variables;  ///< The addresses of the globals that kernels use. See `Link::variables`.
};

/// One call of Ferry's in the source, or one launch of it. It never grows: `CallSite` does instead.
struct Site {
  Module* module;
  std::uint64_t index; ///< Into `Manifest::sites`.
};

enum class Family : std::uint8_t { cpu, cuda, amd, opencl };

struct DeviceId {
  Family family;
  std::int32_t ordinal;
};

/// Stands in a `Domain` for a bound that was too large for an index.
inline constexpr std::int64_t unrepresentable = INT64_MAX;

/// The indices of a launch, slowest dimension first. Zero in `block` or `grid` leaves the choice to Ferry.
struct Domain {
  std::int64_t begin[max_rank];
  std::int64_t end[max_rank];
  std::int64_t block[max_rank];
  std::int64_t grid[max_rank];
};

inline constexpr unsigned max_folded = 6;

/// A shape with more than `max_rank` dimensions has its first ones folded into one, whose indices count their
/// combinations from 0, in row-major order. A launch passes this record if its plan has `folded` indices.
struct FoldedDomain : Domain {
  std::int64_t folded_begin[max_folded];
  std::int64_t folded_end[max_folded];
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

/// Memory that a program allocates, lends or passes to `offload_args`.
struct Array {
  const void* data;
  std::uint64_t bytes;
  std::uint64_t alignment;
  bool written;
};

/// The entries from `begin` to `end` of a `Scatter`'s list of integers, each of which picks one of `size` elements.
struct ScatterList {
  const void* numbers;
  std::uint32_t width; ///< In bytes.
  bool is_signed;
  std::uint64_t begin, end, size;

  bool operator==(const ScatterList&) const = default;
};

/// The runtime's record of the device memory that one `preload`, `Buffer` or `lend` holds.
struct Staging;
/// An `offload_args` that is under way.
struct Call;
/// A `StreamScope` that has begun.
struct Scope;

/// Null on success; otherwise a message that lasts until the thread's next failure.
using Failure = const char*;

// A null `device` stands for the current one.
#pragma GCC visibility push(default)
extern "C" {
void ferry_v1_add_module(Module* module) noexcept;
void ferry_v1_remove_module(Module* module) noexcept;
/// Has the runtime learn the extent of each block that is allocated from now on. A module whose plans follow raw
/// pointers calls this when it is loaded.
void ferry_v1_track_blocks() noexcept;

Failure ferry_v1_launch(const Site* site, const DeviceId* device, const Domain* domain, const void* root) noexcept;
Failure ferry_v1_wait() noexcept;
/// Gives the line of a site's call. Its file's name lasts as long as the process.
Failure ferry_v1_place_of(const Site* site, Place* place) noexcept;

Failure ferry_v1_stage(const Site* site, const DeviceId* device, const void* root, Staging** staging) noexcept;
/// Ends a staging, even if the call fails. With `leaves_faults`, a kernel's fault is left for a later call to report.
Failure ferry_v1_release(Staging* staging, bool leaves_faults) noexcept;

/// Allocates device memory, and sets `array->data` to its address. A launch finds it by that address.
Failure ferry_v1_allocate(const DeviceId* device, Array* array, bool zeroed, Place place, Staging** staging) noexcept;
/// Lets launches use device memory that the program itself owns.
Failure ferry_v1_lend(const DeviceId* device, const Array* array, Place place, Staging** staging) noexcept;
/// Copies memory as kernels would see it: either side may be staged, allocated or lent.
Failure ferry_v1_copy(void* to, const void* from, std::size_t bytes, Place place) noexcept;
/// Gives the range's edition: a number that stays the same only while kernels would see the same contents there, or 0
/// if the runtime cannot tell. With `as_on_host`, it is also 0 unless the host has those contents too.
Failure ferry_v1_edition(const void* data, std::size_t bytes, bool as_on_host, std::uint64_t* number) noexcept;
/// Fails unless the list's entries, as kernels would see them, are distinct and in range.
Failure ferry_v1_check_scatter(const ScatterList* list, Place place) noexcept;

/// Allocates host memory, aligned to a page, that the current device copies fastest.
Failure ferry_v1_allocate_pinned(std::size_t bytes, void** memory) noexcept;
void ferry_v1_free_pinned(void* memory, std::size_t bytes) noexcept;

/// Begins an `offload_args`: replaces each array's address by the device's, and yields the device's native stream.
Failure ferry_v1_begin_call(const Site* site, const DeviceId* device, Array* arrays, std::size_t count, void** stream,
                            Call** call) noexcept;
/// Ends an `offload_args`, even if this fails. While an exception is `unwinding`, no array is copied back.
Failure ferry_v1_end_call(Call* call, bool unwinding) noexcept;

/// Makes the device current for the thread, and puts the thread's work there in the order of a stream of the program's.
Failure ferry_v1_begin_scope(const DeviceId* device, void* stream, Scope** scope) noexcept;
Failure ferry_v1_end_scope(Scope* scope) noexcept;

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
