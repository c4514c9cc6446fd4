// Passes on to LLVM's optimiser what a variant gains by its assumptions. The code's markers must not be lowered yet.
#pragma once

#include "Kernel/Arguments.h"

#include "llvm/IR/Function.h"

namespace ferry {

/// What a variant knows of the array behind a leaf, if it assumes that no written array has a second name.
struct ArrayFacts {
  uint32_t Number; ///< Arrays with different numbers do not overlap, unless neither is written.
  bool IsWritten;
  /// Where to read the array's address, in bytes from the start of the argument block, if not at its usual place.
  std::optional<int64_t> AddressAt;
};

/// Takes each leaf for an array of its own.
std::vector<ArrayFacts> ownArrays(const KernelArguments &Arguments);

/// Removes the hoisted checks, and the inspector, which only the general variant runs.
void removeSettledCode(llvm::Function &F, const KernelArguments &Arguments);

/// Marks the accesses to say that no array overlaps a written one, and that the arrays that are only read never change.
void separateArrays(llvm::Function &F, const KernelArguments &Arguments, llvm::ArrayRef<ArrayFacts> Arrays);

} // namespace ferry
