// One thing that an address may point to, and where arithmetic on the address takes it.
#pragma once

#include "Memory/Objects.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/Operator.h"

namespace ferry {

struct Pointee {
  /// How well it is known where an address lies in an array's element.
  enum class Blur : uint8_t { None, InMember, Anywhere };

  uint64_t Slot = 0;   ///< If a struct value or a variable holds the address: at which byte.
  unsigned Object = 0; ///< Its number among the `MemoryObjects`.
  /// In a host object or an array's element, a byte of the member that the address was derived from. Indexing does not
  /// leave that member.
  uint64_t Anchor = 0;
  Blur Where = Blur::None;           ///< In an element, the address is at the anchor itself unless this says otherwise.
  const KernelClass *View = nullptr; ///< In a level of objects: the class that the object has turned out to have,
  uint64_t Lead = 0;                 ///< and the bytes from its start to where the level's pointer points.
  bool PastEnd = false;              ///< It points past the end of a member array whose elements hold addresses.
  bool IsUnchecked = false;          ///< It has come through `ferry::unchecked`.
  bool IsDowncast = false;           ///< It has been cast from its host object to a class around that.
  bool HasLeft = false;          ///< It has been moved by whole elements from the one object that a pointer leads to.
  std::optional<int64_t> Offset; ///< From the start of the object, if that is a constant.

  /// The byte of the host object or of the element that it points to, if that is known.
  [[nodiscard]] std::optional<uint64_t> placeIn(const MemoryObject &Whole) const;
  /// The bytes of an element that an access of that size may touch through it.
  [[nodiscard]] abi::Member memberIn(const MemoryObject &Array, std::optional<uint64_t> Size) const;
};

/// Returns what a `getelementptr` may point to if its operand points to `Start`.
llvm::SmallVector<Pointee, 2> displace(const Pointee &Start, const MemoryObject &Object, const llvm::GEPOperator &GEP,
                                       const llvm::DataLayout &Layout);

/// Whether a subscript of a `getelementptr` moves an address by whole elements of an array. `Index` is null if it
/// varies.
bool movesByElements(uint64_t Stride, const llvm::ConstantInt *Index, uint64_t ElementSize);

} // namespace ferry
