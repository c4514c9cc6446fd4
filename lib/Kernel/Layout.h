// What Clang knows about the types that a launch reaches, as plain data.
#pragma once

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ferry {

/// Why a member cannot go to a device.
enum class Refusal : uint8_t { RawPointer, FunctionPointer, Virtual, NotContiguous, PackedBits, HoldsAddresses };

/// A borrowed array up to this size travels with the launch if kernels only read it.
inline constexpr uint64_t MaxInlineArray = 256;

struct TypeLayout;

struct FieldLayout {
  std::string Name; ///< Empty for a base class and for a captured `this`.
  uint64_t Offset = 0;
  const TypeLayout *Type = nullptr;
  bool IsConst = false;
  /// In a root: which argument of the call this refers to, and whether the kernel takes it by value.
  std::optional<unsigned> Argument;
  bool ByValue = false;
};

/// A part of an object that the analysis does not look into: a number, a plain array, an address or a refused member.
struct Atom {
  uint64_t Offset = 0;
  const TypeLayout *Type = nullptr;
  const FieldLayout *Field = nullptr;
  std::string Path;
  bool IsConst = false;
  /// The largest piece of plain data around this one.
  uint64_t PlainBegin = 0, PlainEnd = 0;
  /// The container whose header this is a part of. `Path` and `IsConst` are then the container's.
  const TypeLayout *Container = nullptr;
  uint64_t ContainerOffset = 0;

  [[nodiscard]] uint64_t end() const;
  /// For a reference or a virtual base: the whole object that it leads into, and to which of that object's bytes.
  [[nodiscard]] std::pair<const TypeLayout *, uint64_t> target() const;
};

/// An array whose elements hold addresses. Each element has atoms of its own.
struct AtomRun {
  uint64_t Offset, Stride, Count;
};

struct TypeLayout {
  enum class Kind : uint8_t {
    Scalar,
    Array,
    Record,
    Container,      ///< A record that `ferry::Contiguous` knows.
    Reference,      ///< To one `Element`.
    VirtualBase,    ///< The way from an object, through its table, to one `Element`.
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
  bool IsPlain = true; ///< It holds no address.
  /// Equal for two plain types only if their bytes mean the same.
  uint64_t Fingerprint = 0;

  std::vector<FieldLayout> Fields;
  const TypeLayout *Element = nullptr;
  bool ElementIsConst = false;
  bool ConstReachesElements = false; ///< True of a vector, false of a span.
  Refusal Why = Refusal::RawPointer;

  /// For a reference to a base that names its derived class, as `Base<Derived>` does: that class, and the base's place.
  const TypeLayout *Derived = nullptr;
  uint64_t PlaceInDerived = 0;
  std::vector<const TypeLayout *> VirtualBases; ///< Of a record.
  int64_t Slot = 0;                             ///< For a virtual base: where the table has its offset.

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isAddress() const { return !IsPlain && Fields.empty() && !is(Kind::Refused) && !is(Kind::Array); }

  /// In the order of their offsets.
  [[nodiscard]] llvm::ArrayRef<Atom> atoms() const;
  [[nodiscard]] llvm::ArrayRef<Atom> atomsIn(uint64_t Begin, uint64_t End) const;
  [[nodiscard]] const Atom *atomAt(uint64_t Offset) const;
  [[nodiscard]] llvm::ArrayRef<AtomRun> runs() const;
  /// Those of its members and bases too. Each has the offset of the pointer to its table.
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

/// Whether an atom of the host and one of a device are the same member, at the same place, with the same bytes.
bool agree(const Atom &Host, const Atom &Device);

} // namespace ferry
