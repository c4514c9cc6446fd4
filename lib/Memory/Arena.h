// Gives a kernel's allocations their places in the thread's *arena* (see ferry/device_library/arena.hpp).
//
// A pointer into a block is a token that has the block's start in its upper bits. So each block keeps its own bounds,
// even if the pointer comes through memory or a call.
#pragma once

#include "Kernel/Finding.h"
#include "Memory/LaunchValues.h"

namespace ferry {

/// Refuses allocations that no index owns, and changes to who owns the host's memory.
void checkAllocations(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers, Findings &Found);

class ArenaPointers {
public:
  /// It must be made before the code changes, while `Pointers` is still valid.
  ArenaPointers(const KernelCode &Code, PointsTo &Pointers, LaunchValues &Values);

  /// An access must stay in the block that its pointer came from.
  Placing locate(const Access &Use, llvm::Value *Size, llvm::IRBuilderBase &Builder);
  /// Two numbers that compare as two pointers do, each of which is null or leads into a block.
  std::array<llvm::Value *, 2> asNumbers(llvm::Value *Left, llvm::Value *Right, llvm::IRBuilderBase &Builder);
  /// Replaces the markers, and gives each allocation a leaf whose usage tells the runtime how much room it needs.
  void finish(KernelArguments &Arguments);

private:
  struct Allocation {
    llvm::Instruction *Call;
    llvm::Instruction *Start = nullptr;
    llvm::BasicBlock *Loop = nullptr; ///< The header of the innermost one around it.
    bool PilesUp = false;             ///< That loop does not free it.
  };

  llvm::Value *call(llvm::StringRef Name, llvm::Value *Argument, llvm::IRBuilderBase &Builder);
  void announce(const Allocation &Block, KernelArguments &Arguments) const;

  const KernelCode &Code;
  LaunchValues &Values;
  llvm::MapVector<llvm::Value *, Allocation> Allocations;
  std::vector<llvm::Instruction *> Frees;
  Shadows Starts, Sizes, Bytes;
};

} // namespace ferry
