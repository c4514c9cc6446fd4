// The records that a running kernel shares with the runtime.
//
// Kernels have these offsets compiled into them, so members never move. The runtime allocates `Status`, `CpuLaunch` and
// `CpuGridThread`, so those grow at their ends, which older kernels never read. `CpuTask` grows by becoming the first
// member of a larger record, as it is in `CpuGridThread`. A kernel that uses a new member must say so in a new field of
// its `Plan`, so that an older runtime refuses it. `FaultRecord` and `OutputPiece` never grow.
#pragma once

#include <ferry/abi/runtime.hpp>

#include <cstdint>

// NOLINTBEGIN(modernize-avoid-c-arrays): these records have the layout that C would give them.
namespace ferry::abi {

/// The first fault on a device since the runtime last looked. It lies in memory that the host reads directly.
struct FaultRecord {
  std::uint64_t kernel; ///< The tag that the runtime gave the launch; zero while there is no fault.
  std::uint64_t site;   ///< Into `Plan::faults`.
  std::int64_t index[max_rank];
  std::int64_t detail[2];
};

/// Eight bytes of what one index prints: a format's number, an argument, or a part of a string.
struct OutputPiece {
  std::int64_t index[max_rank];
  std::uint64_t word;
};

/// What a kernel needs in order to report a fault, to print, and to finish a reduction. It lies in device memory.
struct Status {
  std::uint32_t faulted;         ///< The thread that sets this first fills the record.
  std::uint32_t finished_blocks; ///< Counts the blocks of a kernel with reductions. The last block resets it.
  FaultRecord* record;
  std::uint64_t output_used; ///< Counts the pieces that found no room, too.
  std::uint64_t output_capacity;
  OutputPiece* output;
};

/// An inspection looks for a collision by going through the addresses that a launch's indices would use. It takes these
/// three passes. Each is a launch of the kernel, with the pass as its `inspection_step`.
inline constexpr std::uint64_t clears_marks = 1, marks_writes = 2, compares_marks = 3;
/// Added to the step, this has it heed all the conditions that it can, though they depend on further data.
inline constexpr std::uint64_t inspects_exactly = 4;
/// With this step the kernel does its own work, unless the passes before have found a collision. In that case it
/// records a fault at `collision_site`, whose details are the leaf's number and its `collision`.
inline constexpr std::uint64_t runs_if_cleared = 8, collision_site = UINT32_MAX;

/// What an inspection knows of one leaf. Offsets count from the leaf's origin.
struct InspectedLeaf {
  std::int64_t read_begin, read_end;     ///< The bytes that are on the device.
  std::int64_t marked_begin, marked_end; ///< The bytes that have marks.
  std::uint32_t* marks;                  ///< For each unit, the first place in the serial order that writes it.
  std::uint64_t unit_shift;
  std::uint64_t collision; ///< Two places that collide, in its halves, or else all ones.
};

inline constexpr std::uint64_t frame_alignment = 64;

/// The stack that SPIR-V's recursive kernels have room for.
inline constexpr std::uint64_t opencl_recursion_bytes = 16 << 10;

/// A thread's *arena* holds what its current index allocates, in blocks that start at multiples of a granule.
inline constexpr std::uint64_t arena_granule = 16, max_arena = std::uint64_t{1} << 30;

/// The indices that one CPU thread runs in one go.
struct CpuTask {
  std::int64_t begin[max_rank];
  std::int64_t end[max_rank];
  std::uint64_t number, count; ///< Which of the launch's tasks this is, and how many there are.
  void (*abandon)();           ///< Leaves the kernel after a fault.
  /// Returns the thread's arena, or that for the variables of a team's members. `bytes` is a multiple of
  /// `frame_alignment`.
  void* (*frames)(std::uint64_t bytes);
};

inline constexpr std::uint32_t cpu_warp_size = 32;

/// One thread of a grid that the CPU device simulates. Each array has the x axis first.
struct CpuGridThread {
  CpuTask task; ///< Only its `abandon` is set.
  std::uint32_t thread[max_rank], block_size[max_rank], block[max_rank], grid_size[max_rank];
  void (*barrier)();
  std::uint32_t (*shuffle)(std::uint32_t word, std::uint32_t lane);
};

using CpuKernel = void (*)(const void* block, const CpuTask* task);

/// A CPU image's entry point receives this record, and passes its kernel to `run`, which spreads it over the cores.
struct CpuLaunch {
  void (*run)(const CpuLaunch* self, CpuKernel kernel);
  /// A kernel with a GPU's schedule goes here instead. It is called with the `task` of each `CpuGridThread`.
  void (*run_on_grid)(const CpuLaunch* self, CpuKernel kernel);
};

} // namespace ferry::abi
// NOLINTEND(modernize-avoid-c-arrays)
