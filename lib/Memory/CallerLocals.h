// Checks a function's accesses to the local variables of its callers. Recursion makes many instances of such a
// variable.
//
// The function that owns the variable keeps its address in a slot (see the `Keep` marker). If that function is
// recursive, each instance also stores the address of the one before it, just past its end, so that they form a list.
#pragma once

#include "Memory/Accesses.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace ferry {

class CallerLocals {
public:
  CallerLocals(const KernelCode &Code, PointsTo &Pointers, llvm::ArrayRef<TracedAccess> Accesses);

  /// Whether a variable is one of `F`'s own, and has just one instance.
  [[nodiscard]] bool isOwn(const llvm::Value *Base, const llvm::Function &F) const;
  /// Whether the target of an access is a variable that may lie in another frame than the access.
  [[nodiscard]] bool isElsewhere(const Access &Use, const Pointee &Target) const;
  /// Emits the test that the access lies inside one of those of its targets.
  llvm::Value *isInside(const TracedAccess &Traced, llvm::Value *Size, llvm::IRBuilderBase &Builder);

  /// Has the owners keep the addresses of their variables. This makes the variables larger, so no access may be checked
  /// afterwards.
  void finish();
  /// The first slot after those that it uses.
  [[nodiscard]] unsigned endSlot() const { return FirstSlot + Slots.size(); }

private:
  [[nodiscard]] llvm::AllocaInst *localOf(const Pointee &Target) const;
  [[nodiscard]] bool hasManyInstances(const llvm::AllocaInst &Local) const;
  [[nodiscard]] bool isKnownToFit(const Pointee &Target, std::optional<uint64_t> Size) const;
  [[nodiscard]] bool needsBounds(const TracedAccess &Traced) const;
  void findEscapes();
  llvm::Value *originOf(llvm::Value *Pointer);
  llvm::Value *instanceFor(llvm::AllocaInst &Local, llvm::Value *Pointer, llvm::IRBuilderBase &Builder);
  void publish(llvm::AllocaInst &Local, unsigned Slot);

  const KernelCode &Code;
  PointsTo &Pointers;
  unsigned FirstSlot;
  llvm::MapVector<llvm::AllocaInst *, unsigned> Slots;
  /// The variables from which a stray pointer could land in another of its possible targets. For these, the check must
  /// go by where the pointer came from, and not by where it points.
  llvm::SmallPtrSet<const llvm::AllocaInst *, 4> Confusable;
  /// Where a pointer into one of those is stored or passed on. That hides where it came from, so it is checked there.
  llvm::SmallSetVector<std::pair<llvm::Use *, llvm::AllocaInst *>, 4> Escapes;
  llvm::DenseMap<llvm::Value *, llvm::Value *> Origins;
};

} // namespace ferry
