// Finds the part of an array that a pointer was derived from, and holds it to a member array.
#pragma once

#include "Kernel/Kernel.h"
#include "Memory/Offsets.h"

namespace ferry {

/// Marks each member array whose address becomes a plain pointer. It must see Clang's own code, which names members.
void markMemberArrays(llvm::Function &F);

/// Checks the accesses through such pointers.
void checkMemberArrays(Kernel &K);

/// Returns whether there were any.
bool eraseExtentMarkers(llvm::Function &F);

bool isExtentMarker(const llvm::Value *V);
/// Also a class around one, as `std::array` is.
bool isArray(const llvm::Type *Member);

struct Derivation {
  /// None, if the pointer may also come from something else.
  llvm::SmallVector<llvm::Instruction *, 2> Origins;
  /// Of the pointer arithmetic on the way.
  uint64_t LongestStride = 0;
};

/// Follows a pointer back through arithmetic and choices.
Derivation derive(llvm::Value *Pointer, llvm::function_ref<bool(const llvm::Value *)> IsOrigin);

/// Offsets from pointers that a function computes.
class Distances {
public:
  llvm::Value *between(llvm::Instruction *Origin, llvm::Value *Pointer) {
    const auto [Known, IsNew] = Numbers.try_emplace(Origin, Origins.size());
    if (IsNew)
      Origins.push_back(Origin);
    return Offset.from(Known->second, Pointer, *Origin->getFunction());
  }

private:
  std::vector<llvm::Value *> Origins;
  llvm::DenseMap<llvm::Value *, unsigned> Numbers;
  Offsets Offset{[this](unsigned Number, llvm::Function &) { return Origins[Number]; }};
};

} // namespace ferry
