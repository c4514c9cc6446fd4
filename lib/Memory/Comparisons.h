// Makes comparisons and differences of pointers give the results that they give on the host.
//
// Two pointers into one object are compared by their offsets, which the summary can describe. Objects lie elsewhere on
// the device than on the host, so pointers into two of them are first turned back into the host's addresses. So is a
// pointer into a row that the kernel stores for the host.
#pragma once

#include "Kernel/Finding.h"
#include "Memory/Arena.h"
#include "Memory/CallerLocals.h"
#include "Memory/RowPointers.h"

namespace ferry {

class Comparisons {
public:
  /// It must be made before the code changes, while `Pointers` is still valid.
  Comparisons(const KernelCode &Code, PointsTo &Pointers, const CallerLocals &Callers, LaunchValues &Values,
              RowPointers &Rows, Findings &Found);

  /// Call it once the loads of addresses have been replaced.
  void replace(ArenaPointers &Arena);

private:
  /// A comparison of two pointers into one object.
  struct Within {
    llvm::Instruction *I;
    unsigned Object;
  };
  /// A comparison of two pointers that may lie in different objects of the host.
  struct Crossing {
    llvm::Instruction *I;
    std::array<llvm::SmallVector<unsigned, 2>, 2> Objects; ///< For each side, the host's that it may point into.
    std::array<bool, 2> IsAlone = {true, true};            ///< That side can point into nothing but one object.
    bool MayBeHosts = false; ///< One may be a pointer that the kernel never follows, and so has the host's value.
  };

  /// A store that may leave a pointer into one of these levels where the host will find it.
  struct Stored {
    llvm::StoreInst *Store;
    llvm::SmallVector<unsigned, 2> Levels;
  };

  void addStore(llvm::StoreInst &Store);
  [[nodiscard]] bool needsHostAddresses(const Crossing &C) const;
  void addCrossing(llvm::Instruction &I, const PointsTo::Set &First, const PointsTo::Set &Second, Findings &Found);
  llvm::Value *startOnHost(unsigned Number, llvm::Function &F);
  llvm::Value *addressOnHost(llvm::Value *Pointer, llvm::SmallVector<unsigned, 2> Objects,
                             llvm::ArrayRef<unsigned> Likely, bool IsAlone, llvm::IRBuilderBase &Builder);
  void compareOnHost(const Crossing &C);
  void compareOffsets(const Within &C);

  PointsTo &Pointers;
  LaunchValues &Values;
  RowPointers &Rows;
  std::vector<Within> OfOneObject;
  std::vector<llvm::Instruction *> OfBlocks; ///< Each side is null, or lies in the arena.
  std::vector<Crossing> Crossings;
  std::vector<Stored> Stores;
};

} // namespace ferry
