// Describes the types of a launch's arguments as plain data, so that stages need nothing of Clang's.
#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ferry {

/// Why a member cannot go to a device.
enum class Refusal : uint8_t { FunctionPointer, NotContiguous, PackedBits, HoldsAddresses };

/// A borrowed array up to this size travels with the launch if kernels only read it.
inline constexpr uint64_t MaxInlineArray = 256;

struct TypeLayout;

struct FieldLayout {
  std::string Name; ///< Empty for a base class and for a captured `this`.
  uint64_t Offset = 0;
  const TypeLayout *Type = nullptr;
  bool IsConst = false;
  bool IsBase = false;
  /// For a field of a root: which argument of the call it refers to, and whether the kernel takes that by value.
  std::optional<unsigned> Argument;
  bool ByValue = false;
};

/// The smallest part of an object that stages tell apart: a number, an array of plain data, an address, or a member
/// that cannot go to a device.
struct Atom {
  uint64_t Offset = 0;
  const TypeLayout *Type = nullptr;
  const FieldLayout *Field = nullptr;
  std::string Path; ///< From the object to the atom, such as ".cells[2].mass".
  bool IsConst = false;
  const TypeLayout *Loose = nullptr; ///< The outermost record around it that `IsLoose`, if any.
  /// The bytes of the largest enclosing member that holds no address, or else of the loose record.
  uint64_t PlainBegin = 0, PlainEnd = 0;
  /// Set if the atom is one of a container's own pointers, or its size. `Path` and `IsConst` then describe the
  /// container.
  const TypeLayout *Container = nullptr;
  uint64_t ContainerOffset = 0;
  /// The innermost member around it that is no base, and so has exactly its declared class. Null if there is none.
  const TypeLayout *Whole = nullptr;
  uint64_t WholeOffset = 0;
  /// In an `optional` or a `variant`: where its tag lies, and its `LiveTags`.
  uint64_t TagOffset = 0, LiveTags = 0;

  [[nodiscard]] uint64_t end() const;
  /// Where the container starts whose elements it tells of, or else the atom itself.
  [[nodiscard]] uint64_t slot() const;
  /// For a reference or a virtual base: the type of the whole object that it leads into, and the offset at which it
  /// enters.
  [[nodiscard]] std::pair<const TypeLayout *, uint64_t> target() const;
};

/// A member array whose elements hold addresses, such as an array of vectors. Each element has atoms of its own.
struct AtomRun {
  uint64_t Offset, Stride, Count;
};

struct TypeLayout {
  enum class Kind : uint8_t {
    Scalar,
    Array,
    Record,
    Container,      ///< A record that `ferry::Contiguous` knows.
    Reference,      ///< A reference to one `Element`.
    Pointer,        ///< A raw pointer. Its `Element` is null if the type that it points to is unknown.
    CodePointer,    ///< A pointer to a function or to a virtual table. Kernels only compare it with known ones.
    VirtualBase,    ///< The way from an object, through its virtual table, to a base of type `Element`.
    DataPointer,    ///< In a container: its first element.
    EndPointer,     ///< In a container: past its last element.
    ElementPointer, ///< In a container: any other place among its elements.
    ElementCount,   ///< In a container: its size.
    Refused,
  };

  Kind TheKind = Kind::Scalar;
  std::string Name;
  uint64_t Size = 0;
  uint64_t Alignment = 1;
  /// The last bytes of a class that may belong to another object. Where the class is a base, or a member with
  /// `[[no_unique_address]]`, the compiler may put other members in its padding. All of an empty class is such.
  uint64_t TailPadding = 0;
  bool IsPlain = true; ///< It holds no address.
  /// Equal for two plain types only if their bytes mean the same.
  uint64_t Fingerprint = 0;

  std::vector<FieldLayout> Fields;
  const TypeLayout *Element = nullptr;
  bool ElementIsConst = false;
  bool ConstReachesElements =
      false; ///< Whether a const container has const elements, as a vector does and a span does not.
  Refusal Why = Refusal::HoldsAddresses;
  /// For a record: it is a union. Its fields then show only where its pointers lie, and not which of them are in use.
  bool IsLoose = false;
  /// For an `optional` or a `variant`: a bit for each value of its last member with which it holds addresses.
  uint64_t LiveTags = 0;

  /// For a reference to a base that names its derived class, as `Base<Derived>` does: that class, and the base's offset
  /// in it.
  const TypeLayout *Derived = nullptr;
  uint64_t PlaceInDerived = 0;
  std::vector<const TypeLayout *> VirtualBases; ///< For a record: the ways to its virtual bases.
  int64_t Slot = 0;                             ///< For a virtual base: where the virtual table stores its offset.

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] uint64_t dataSize() const { return Size - TailPadding; }
  [[nodiscard]] bool isAddress() const { return !IsPlain && Fields.empty() && !is(Kind::Refused) && !is(Kind::Array); }
  /// Whether its bytes mean the same in a kernel. A raw pointer's do, since it keeps the host's value there.
  [[nodiscard]] bool isVerbatim() const { return IsPlain || is(Kind::Pointer) || is(Kind::CodePointer); }

  [[nodiscard]] bool isPolymorphic() const;
  /// Whether it is that class, or is derived from it.
  [[nodiscard]] bool isKindOf(const TypeLayout &Base) const;

  /// The atoms of an object of this type, in the order of their offsets.
  [[nodiscard]] llvm::ArrayRef<Atom> atoms() const;
  [[nodiscard]] llvm::ArrayRef<Atom> atomsIn(uint64_t Begin, uint64_t End) const;
  [[nodiscard]] const Atom *atomAt(uint64_t Offset) const;
  /// The offsets of an address, or of its container, and of the same member in the other elements of arrays around it.
  [[nodiscard]] std::vector<uint64_t> slotsLike(const Atom &Address) const;
  /// How many of the bytes just before `End` belong to no member.
  [[nodiscard]] uint64_t paddingBefore(uint64_t End) const;
  /// Whether a base or a member ends its data at `Offset`, with tail padding to follow.
  [[nodiscard]] bool hasTailPaddingAt(uint64_t Offset) const;
  [[nodiscard]] llvm::ArrayRef<AtomRun> runs() const;
  /// The virtual bases of the type and of its members. Each atom lies where the pointer to the virtual table does.
  [[nodiscard]] llvm::ArrayRef<Atom> virtualBases() const;
  [[nodiscard]] const Atom *virtualBaseAt(uint64_t Offset, int64_t Wanted) const;

private:
  struct Anatomy {
    std::vector<Atom> Atoms, VirtualBases;
    std::vector<AtomRun> Runs;
    void add(const TypeLayout &Type, Atom Place);
  };
  [[nodiscard]] const Anatomy &anatomy() const;
  mutable std::unique_ptr<Anatomy> Cached;
};

inline uint64_t Atom::end() const { return Offset + Type->Size; }

inline uint64_t Atom::slot() const {
  const bool IsHeader =
      Type->TheKind >= TypeLayout::Kind::DataPointer && Type->TheKind <= TypeLayout::Kind::ElementCount;
  return IsHeader ? ContainerOffset : Offset;
}

/// Whether an atom of the host and one of a device are the same member, at the same place, with the same bytes.
bool agree(const Atom &Host, const Atom &Device);

} // namespace ferry
