// Works out what each address in a kernel may point into: a host object, a container's elements, a local variable or a
// constant. The paths from the root that it follows on the way are the members that the kernel uses.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"
#include "Memory/Pointee.h"

#include "Kernel/Access.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

#include <map>

namespace ferry {

/// The analysis ignores the order of instructions and does not tell calls apart. In a flattened kernel that loses
/// little. Its answers are outdated by any change to the code.
class PointsTo {
public:
  using Set = llvm::SmallVector<Pointee, 2>;
  static constexpr uint64_t AnySlot = UINT64_MAX;

  PointsTo(const KernelSignature &Signature, const KernelCode &Code);

  [[nodiscard]] Set targets(const llvm::Value *Pointer);
  [[nodiscard]] const MemoryObject &object(unsigned Number) const { return Objects[Number]; }
  [[nodiscard]] MemoryObjects &objects() { return Objects; }
  /// The virtual base that a slot in a host object's virtual table leads to.
  std::optional<unsigned> virtualBase(const Pointee &Object, int64_t Slot);
  /// The element that a subscript picks from where a raw pointer points, if it is the same for all indices.
  std::optional<unsigned> element(const Pointee &Start, const llvm::Value *Subscript);
  /// The same address, in an object that has turned out to be of that class. Nothing if it cannot be.
  std::optional<Pointee> derived(Pointee Base, const KernelClass &Class);
  /// The class that a `Derived` marker names.
  [[nodiscard]] const KernelClass &classAt(const llvm::Instruction &Marker) const;
  /// Whether an object is a level that the kernel touches. Pointers to any other level keep the host's values.
  [[nodiscard]] bool isGathered(unsigned Object) const { return Gathered.contains(Object); }
  /// The pointer or the container's size that an access is exactly, with the level that it tells of, if that is
  /// gathered.
  std::pair<const Atom *, unsigned> levelAt(const Pointee &Target, std::optional<uint64_t> Size);
  /// What the addresses that an instruction writes to memory may point to.
  Set written(llvm::Instruction &I);

private:
  bool findArrays(llvm::ArrayRef<llvm::Instruction *> All);
  [[nodiscard]] bool staysInPointee(const Access &Use, const Pointee &Target) const;
  void visit(llvm::Instruction &I);
  void visitCall(llvm::CallInst &Call);
  void visitLoad(llvm::Instruction &I);
  void visitAggregate(llvm::Instruction &I);
  void add(Set &Into, const Pointee &New);
  void flow(const llvm::Value *To, const Set &From);
  Set constantTargets(const llvm::Constant &C);
  unsigned objectFor(MemoryObject::Kind Kind, const llvm::Value *Base);
  Set read(const llvm::Value *Pointer, std::optional<uint64_t> Size);
  void readAddresses(const Pointee &Target, std::optional<uint64_t> Size, Set &Found);
  void write(const llvm::Value *Pointer, const Set &Stored);

  const llvm::DataLayout &Layout;
  llvm::ArrayRef<KernelClass> Classes;
  MemoryObjects Objects;
  llvm::DenseMap<const llvm::Value *, unsigned> ObjectsByBase;
  /// What each value may point to. A function stands for its result.
  llvm::DenseMap<const llvm::Value *, Set> Values;
  /// What the addresses that are stored in each variable or constant may point to.
  std::map<unsigned, Set> Contents;
  llvm::SmallDenseSet<unsigned> Gathered;
  bool Changed = false;
  bool HasJoinedLinks = false; ///< Some path now leads elsewhere, so the analysis must start again.
};

} // namespace ferry
