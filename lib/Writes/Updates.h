// Recognises an update: a load whose value goes, through one associative operation, only back to where it came from.
//
//   total += a * b       m = std::min(m, v)       if (v < m) m = v, at = i       ok = ok && test(i)
//
// Run with the operation's identity in place of the load, such code stores just what it would have added. So the load
// can go, and each store can combine its value with the memory's, or with a thread's own running value.
#pragma once

#include "Kernel/ControlFlow.h"
#include "Writes/Operation.h"
#include "Writes/Values.h"

namespace ferry {

struct Update {
  Operation Op;
  /// `Assign` has no load. There are several where each side of a choice has its own.
  llvm::SmallVector<llvm::LoadInst *, 1> Loads;
  llvm::SmallVector<llvm::StoreInst *, 1> Stores;
  /// For `Choose`: the comparisons of new values with the old one.
  llvm::SmallVector<llvm::CmpInst *, 1> Tests;
  /// Whether a test decides if the store happens. The old value must then be a real one, and not the identity.
  bool Branches = false;
  /// The stores to other variables that happen just when that one does, as `at = i` above.
  llvm::SmallVector<llvm::StoreInst *, 1> Companions;

  [[nodiscard]] llvm::Value *address() const { return Stores.front()->getPointerOperand(); }
  /// The loads, the stores and their companions.
  [[nodiscard]] llvm::SmallVector<llvm::Instruction *> accesses() const;
  /// With a test that a NaN passes, the serial result depends on where the NaN comes. This makes a NaN a fault there.
  void refuseNans() const;
};

/// Undoes some of the clean-up for one leaf, so that each update has a load of its own and each marker an access.
void separateUpdates(const Kernel &K, uint32_t Leaf);

/// Returns the updates that a leaf's loads begin, and an `Assign` for each store that belongs to none of those.
std::vector<Update> findUpdates(const Kernel &K, const ControlFlow &Flow, uint32_t Leaf);

} // namespace ferry
