// Works out what each address in a kernel may point into: a host object, a container's elements, a local variable or a
// constant. The paths from the root that it follows on the way are the members that the kernel uses.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"
#include "Memory/Objects.h"

#include "Kernel/Access.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

#include <map>

namespace ferry {

/// One thing that an address may point to.
struct Pointee {
  uint64_t Slot = 0;   ///< If a struct value or a variable holds the address: at which byte.
  unsigned Object = 0; ///< Its number among the `MemoryObjects`.
  /// In a host object, a byte of the member that the address was derived from. Indexing does not leave that member.
  uint64_t Anchor = 0;
  bool PastEnd = false;          ///< It points past the end of a member array whose elements hold addresses.
  bool IsUnchecked = false;      ///< It has come through `ferry::unchecked`.
  bool IsDowncast = false;       ///< It has been cast from its host object to a class around that.
  bool HasLeft = false;          ///< It has been moved by whole elements from the one object that a pointer leads to.
  std::optional<int64_t> Offset; ///< From the start of the object, if that is a constant.
};

/// The analysis ignores the order of instructions and does not tell calls apart. In a flattened kernel that loses
/// little. Its answers are outdated by any change to the code.
class PointsTo {
public:
  using Set = llvm::SmallVector<Pointee, 2>;

  PointsTo(const KernelSignature &Signature, const KernelCode &Code);

  [[nodiscard]] Set targets(const llvm::Value *Pointer);
  [[nodiscard]] const MemoryObject &object(unsigned Number) const { return Objects[Number]; }
  [[nodiscard]] MemoryObjects &objects() { return Objects; }
  /// The virtual base that a slot in a host object's virtual table leads to.
  std::optional<unsigned> virtualBase(const Pointee &Object, int64_t Slot);
  /// The element that a subscript picks from where a raw pointer points, if it is the same for all indices.
  std::optional<unsigned> element(const Pointee &Start, const llvm::Value *Subscript);
  /// What the addresses that an instruction writes to memory may point to.
  Set written(llvm::Instruction &I);

private:
  static constexpr uint64_t AnySlot = UINT64_MAX;

  bool findArrays(llvm::ArrayRef<llvm::Instruction *> All);
  [[nodiscard]] bool staysInPointee(const Access &Use, const Pointee &Target) const;
  void visit(llvm::Instruction &I);
  void visitCall(llvm::CallInst &Call);
  void add(Set &Into, const Pointee &New);
  void flow(const llvm::Value *To, const Set &From);
  Set constantTargets(const llvm::Constant &C);
  unsigned objectFor(MemoryObject::Kind Kind, const llvm::Value *Base);
  [[nodiscard]] Set displace(const Pointee &Start, const llvm::GEPOperator &GEP) const;
  void advance(Pointee From, uint64_t Stride, const llvm::ConstantInt *Index, Set &Into) const;
  Set read(const llvm::Value *Pointer, std::optional<uint64_t> Size);
  void readHostObject(const Pointee &Target, std::optional<uint64_t> Size, Set &Found);
  void write(const llvm::Value *Pointer, const Set &Stored);

  const llvm::DataLayout &Layout;
  MemoryObjects Objects;
  llvm::DenseMap<const llvm::Value *, unsigned> ObjectsByBase;
  /// What each value may point to. A function stands for its result.
  llvm::DenseMap<const llvm::Value *, Set> Values;
  /// What the addresses that are stored in each variable or constant may point to.
  std::map<unsigned, Set> Contents;
  bool Changed = false;
};

} // namespace ferry
