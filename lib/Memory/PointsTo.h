// Follows every address in a kernel back to what it can point into: a path from the launch's root, a local variable
// or a constant. The paths that it meets are the members that the kernel uses.
#pragma once

#include "Kernel/Kernel.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <map>

namespace ferry {

struct MemoryObject {
  enum class Kind : uint8_t {
    Host,     ///< The root, the target of a reference, or a virtual base.
    Elements, ///< What a container points to.
    Local,
    Constant,
    Null,
  };

  Kind TheKind = Kind::Null;

  // For `Host` and `Elements`.
  const TypeLayout *Type = nullptr; ///< Of the object, or of the container.
  unsigned Parent = abi::none;
  const Atom *Via = nullptr; ///< The address in the parent.
  abi::Name Name;
  bool IsConst = false;
  bool ByValue = false; ///< It belongs to this launch alone.

  // For `Local` and `Constant`.
  llvm::Value *Base = nullptr;

  [[nodiscard]] bool is(Kind K) const { return TheKind == K; }
  [[nodiscard]] bool isVirtualBase() const { return Via && Via->Type->is(TypeLayout::Kind::VirtualBase); }
  /// The byte that its reference points to.
  [[nodiscard]] uint64_t entrance() const { return Via ? Via->target().second : 0; }
  [[nodiscard]] abi::Name nameOf(const Atom &Member) const {
    return {.argument = Name.argument, .path = Name.path + Member.Path};
  }
};

struct Pointee {
  uint64_t Slot = 0; ///< Where the address lies within an aggregate value or an object's memory.
  unsigned Object = 0;
  /// In a host object, a byte of the member that the address was derived from. Indexing does not leave that member.
  uint64_t Anchor = 0;
  bool PastEnd = false;          ///< Of an array whose elements hold addresses.
  bool IsUnchecked = false;      ///< It has come through `ferry::unchecked`.
  bool IsDowncast = false;       ///< It has left its host object, for a class around that.
  std::optional<int64_t> Offset; ///< Unless it varies.
};

/// Neither flow-sensitive nor context-sensitive: in a flattened kernel little is left for which that would matter.
class PointsTo {
public:
  using Set = llvm::SmallVector<Pointee, 2>;
  static constexpr unsigned Root = 0;

  explicit PointsTo(const Kernel &K);

  [[nodiscard]] Set targets(const llvm::Value *Pointer);
  [[nodiscard]] const MemoryObject &object(unsigned Number) const { return Objects[Number]; }
  /// What the address at `Member` of the host object `Parent` points to.
  unsigned child(unsigned Parent, const Atom &Member);
  /// The virtual base that a slot of the table of a host object leads to.
  std::optional<unsigned> virtualBase(const Pointee &Object, int64_t Slot);

private:
  static constexpr uint64_t AnySlot = UINT64_MAX;

  void visit(llvm::Instruction &I);
  void visitCall(llvm::CallInst &Call);
  void add(Set &Into, const Pointee &New);
  void flow(const llvm::Value *To, const Set &From);
  Set constantTargets(const llvm::Constant &C);
  unsigned objectFor(MemoryObject::Kind Kind, const llvm::Value *Base);
  [[nodiscard]] Set displace(const Pointee &Start, const llvm::GEPOperator &GEP) const;
  void step(Pointee From, uint64_t Stride, const llvm::ConstantInt *Index, Set &Into) const;
  Set read(const llvm::Value *Pointer, std::optional<uint64_t> Size);
  void write(const llvm::Value *Pointer, const Set &Stored);

  const llvm::DataLayout &Layout;
  std::deque<MemoryObject> Objects;
  std::map<std::tuple<unsigned, uint64_t, int64_t>, unsigned> Children;
  llvm::DenseMap<const llvm::Value *, unsigned> ObjectsByBase;
  /// A function stands for its result.
  llvm::DenseMap<const llvm::Value *, Set> Values;
  std::map<unsigned, Set> Contents;
  bool Changed = false;
};

} // namespace ferry
