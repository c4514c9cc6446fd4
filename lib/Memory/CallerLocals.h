// Holds a function's accesses to the local variables of its callers, of which recursion makes many instances.
//
// The function that owns such a variable keeps its address in a word of the thread's context. If that function is
// recursive, each instance also has the address of the one before it, just past its end, so that they form a list.
#pragma once

#include "Memory/Footprint.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace ferry {

class CallerLocals {
public:
  CallerLocals(Kernel &K, PointsTo &Pointers, llvm::ArrayRef<Reach> Reaches);

  /// Whether a variable is one of `F`'s own, and has just one instance.
  [[nodiscard]] bool isOwn(const llvm::Value *Base, const llvm::Function &F) const;
  /// Whether the target of an access is a variable that may lie in another frame than the access.
  [[nodiscard]] bool isElsewhere(const Access &Use, const Pointee &Target) const;
  /// Whether the access lies inside one of its targets of that kind.
  llvm::Value *isInside(const Reach &R, llvm::Value *Size, llvm::IRBuilderBase &Builder);

  /// Has the owners make their variables known. No access may be checked afterwards, since variables grow.
  void finish();

private:
  [[nodiscard]] llvm::AllocaInst *localOf(const Pointee &Target) const;
  [[nodiscard]] bool hasManyInstances(const llvm::AllocaInst &Local) const;
  [[nodiscard]] bool isKnownToFit(const Pointee &Target, std::optional<uint64_t> Size) const;
  [[nodiscard]] bool needsBounds(const Reach &R) const;
  void findEscapes();
  llvm::Value *originOf(llvm::Value *Pointer);
  llvm::Value *instanceFor(llvm::AllocaInst &Local, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  void publish(llvm::AllocaInst &Local, unsigned Slot);

  Kernel &K;
  PointsTo &Pointers;
  llvm::MapVector<llvm::AllocaInst *, unsigned> Slots;
  /// Those that a pointer could leave for another that it may point into. It then matters where the pointer came from.
  llvm::SmallPtrSet<const llvm::AllocaInst *, 4> Confusable;
  /// Where a pointer into one of those goes to memory or to another function, which hides where it came from.
  llvm::SmallSetVector<std::pair<llvm::Use *, llvm::AllocaInst *>, 4> Escapes;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Origins;
};

} // namespace ferry
