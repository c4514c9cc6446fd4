// The few things that a kernel does differently on each family of devices.
#pragma once

#include "Target/Target.h"

#include "ferry/abi/manifest.hpp"
#include "ferry/detail/intrinsics.hpp"

#include "llvm/IR/IRBuilder.h"

namespace ferry {

/// A GPU thread's place in the grid along one axis, as 32-bit numbers. Axis 0 is x, the fastest.
struct GridPosition {
  llvm::Value *Thread, *BlockSize, *Block, *GridSize;
};

GridPosition gridPosition(llvm::IRBuilderBase &Builder, abi::Family Family, unsigned Axis);

/// As a 64-bit number. `Task` is the CPU's `abi::CpuTask`, which counts as a block of one thread.
llvm::Value *gridFact(llvm::IRBuilderBase &Builder, abi::Family Family, detail::GridFact Which, llvm::Value *Task);
void blockBarrier(llvm::IRBuilderBase &Builder, abi::Family Family);
/// NVIDIA's alone: a barrier that yields how many threads came to it.
llvm::Value *countingBarrier(llvm::IRBuilderBase &Builder);
llvm::Value *warpShuffle(llvm::IRBuilderBase &Builder, abi::Family Family, llvm::Value *Word, llvm::Value *Lane);

/// Ends the calling thread. `Task` is the CPU's `abi::CpuTask`.
void abandonThread(llvm::IRBuilderBase &Builder, abi::Family Family, llvm::Value *Task);

/// What `blockBarrier` and `abandonThread` call on a GPU.
llvm::Intrinsic::ID barrierIntrinsic(abi::Family Family);
llvm::Intrinsic::ID exitIntrinsic(abi::Family Family);

/// Narrows an atomic operation or a fence from the whole system to the device.
void lowerAtomic(llvm::Instruction &I, abi::Family Family);

/// Lets the entry be launched while the kernel before it still runs. It waits for the
/// earlier one before it touches memory. This must follow the optimiser, which would move read-only loads above that.
void awaitPreviousKernel(llvm::Function &Entry);

/// Defines the entry that the runtime launches. It calls `Run(block, task)`; `task` is null on a GPU.
void defineEntry(llvm::Function &Run, abi::Family Family, llvm::StringRef Symbol, const abi::Plan &Plan);

} // namespace ferry
