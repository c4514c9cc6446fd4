// Maps a launch's indices onto threads, by surrounding the work of one index with loops or tests. For each dimension:
//
//     task_loop:    for (i = task.begin; i < task.end; ++i)        body(i);
//     grid_loop:    for (p = thread; p < count; p += threads)      body(begin + p);
//     grid_cover:   if (thread < count)                            body(begin + thread);
//
// Here `thread` is the thread's position in the whole grid along that dimension, and `threads` is the grid's width.
#pragma once

#include "Schedule/Coarsen.h"
#include "Schedule/Instance.h"

namespace ferry {

/// A run, and what the runtime must know in order to launch it on a suitable grid.
struct MappedRun {
  llvm::Function *Run;
  abi::Mapping Mapping;
  uint32_t IndicesPerThread = 1;
};

/// Maps the call of the body inside the instance's thread function, so the code around that call runs once for each
/// thread. With `grid_loop`, a thread takes `Batch` indices of the fastest dimension in each round.
MappedRun mapThread(const Instance &In, abi::Mapping How, unsigned Batch = 1);

/// Maps a per-index function with `task_loop`, or with `grid_cover` if the schedule uses a grid. If there is a lockstep
/// function, a thread calls that instead where the grid leaves it more than one index of the slowest dimension.
MappedRun mapPerIndex(llvm::Function &PerIndex, Lockstep Several, const Scheduling &S);

/// Wraps `Work` in `for (i = First; i < Limit; i += Stride)`, and returns `i`.
llvm::Value *wrapInLoop(llvm::Instruction &Work, llvm::Value *First, llvm::Value *Limit, llvm::Value *Stride);

} // namespace ferry
