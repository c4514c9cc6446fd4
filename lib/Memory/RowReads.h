// Replaces a kernel's loads of the pointers that lead to a level, by pointers into its rows (see RowPointers.h).
//
//   %row = load ptr, ptr %rows_i     becomes     %row = call ptr @ferry.row(level, base + %i, %i)
//
// The load keeps its check and its place in the summary, which so shows which of the pointers a launch follows.
#pragma once

#include "Memory/RowPointers.h"

namespace ferry {

class RowReads {
public:
  /// Plans the levels' classes and sources. It must be made before the code changes, while `Pointers` is still valid.
  RowReads(const KernelCode &Code, PointsTo &Pointers, llvm::ArrayRef<TracedAccess> Accesses, LeafPlanner &Planner,
           LaunchValues &Values, RowPointers &Rows);

  /// Whether nothing will be left that uses what an access has read.
  [[nodiscard]] bool makesNeedless(const TracedAccess &Traced) const;

  /// Leaves the entries open, since each follows from a pointer that may itself be replaced.
  void replace();
  /// Fills them in. Call it once all loads of addresses have been replaced.
  void findEntries();

private:
  /// The targets of a load that are the same address in the elements of one array, or in one host object.
  struct Origin {
    Pointee Holder;
    const Atom *Address;
    unsigned Level;
    uint32_t Source;
    llvm::SmallVector<uint64_t, 1> Places; ///< Where in the holder the load may be.
    llvm::Instruction *Entry = nullptr, *Number = nullptr, *IsMeant = nullptr;
  };
  struct Read {
    llvm::SmallVector<Origin, 1> Origins;
    bool HasOtherTargets = false;
  };

  void plan(const TracedAccess &Traced, PointsTo &Pointers, LeafPlanner &Planner);
  llvm::Value *resultFor(Origin &From, llvm::LoadInst &Load, llvm::IRBuilderBase &Builder);
  llvm::Value *isMeant(const Origin &From, llvm::Value *Pointer, llvm::Value *Place, llvm::IRBuilderBase &Builder);
  void findEntry(const Origin &From, llvm::LoadInst &Load);

  const MemoryObjects &Objects;
  LaunchValues &Values;
  RowPointers &Rows;
  llvm::MapVector<llvm::LoadInst *, Read> Reads;
};

} // namespace ferry
