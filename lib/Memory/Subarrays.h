// A subarray is a member array or a span: a part of some larger memory that a pointer into it must not leave.
//
// The `Member` and `Span` markers pass a pointer through, and say how many bytes the subarray that starts there has.
#pragma once

#include "Kernel/Code.h"
#include "Memory/Offsets.h"

namespace ferry {

/// Marks each member array whose address becomes a plain pointer. It must see the code as Clang emits it, because
/// clean-up turns the selection of a member into mere arithmetic.
void markMemberArrays(llvm::Function &F);

/// Makes it a fault for an access through such a pointer to leave its member array.
void checkMemberArrays(const KernelCode &Code);

/// Returns whether the function had any.
bool eraseSubarrayMarkers(llvm::Function &F);

bool isSubarrayMarker(const llvm::Value *V);
/// Whether a type is an array, or a class whose only member is one, as `std::array` is.
bool isArray(const llvm::Type *Member);

struct Derivation {
  /// What the pointer may be derived from. The list is empty if it may also come from something that is no origin.
  llvm::SmallVector<llvm::Instruction *, 2> Origins;
  /// The size of the largest type by which the pointer was moved on the way.
  uint64_t LongestStride = 0;
};

/// Follows a pointer back through arithmetic and choices.
Derivation derive(llvm::Value *Pointer, llvm::function_ref<bool(const llvm::Value *)> IsOrigin);

/// Emits the distance in bytes from an origin to a pointer that is derived from it.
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
