// Gives a team's tiles, and the scratch space of its collectives, their place in a block's shared memory.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"

namespace ferry {

/// Replaces each `Shared` marker by a variable of its own, and reports a kernel that asks for too much.
void allocateSharedMemory(const KernelCode &Code, Findings &Found);

llvm::GlobalVariable *createSharedMemory(llvm::Module &M, uint64_t Bytes, llvm::Align Alignment = {});

/// If the shared variables of a function and of all that it calls are more than an image may declare, this lays them
/// out in the memory that a launch provides, and returns its size. Otherwise it returns 0.
uint32_t takeSharedMemoryFromLaunch(llvm::Function &Run);

} // namespace ferry
