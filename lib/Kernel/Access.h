// Describes loads, stores, atomic updates and block copies in one way, so that stages need not tell them apart.
#pragma once

#include "Kernel/Markers.h"
#include "Kernel/TileProduct.h"

#include "llvm/IR/IntrinsicInst.h"

namespace ferry {

/// One instruction's use of memory through one pointer.
struct Access {
  llvm::Use *Pointer;
  llvm::WeakTrackingVH Size; ///< In bytes.
  bool Reads;
  bool Writes;

  [[nodiscard]] llvm::Instruction &instruction() const { return *llvm::cast<llvm::Instruction>(Pointer->getUser()); }

  [[nodiscard]] std::optional<uint64_t> constantSize() const {
    const auto *Known = llvm::dyn_cast<llvm::ConstantInt>(&*Size);
    return Known ? std::optional(Known->getZExtValue()) : std::nullopt;
  }

  /// For memory that is less aligned than its types ask for.
  void limitAlignment(llvm::Align Most) const {
    using namespace llvm;
    if (auto *Load = dyn_cast<LoadInst>(&instruction()))
      Load->setAlignment(std::min(Load->getAlign(), Most));
    else if (auto *Store = dyn_cast<StoreInst>(&instruction()))
      Store->setAlignment(std::min(Store->getAlign(), Most));
    else if (auto *Copy = dyn_cast<MemTransferInst>(&instruction()); Copy && !Writes)
      Copy->setSourceAlignment(std::min(Copy->getSourceAlign().valueOrOne(), Most));
    else if (auto *Write = dyn_cast<MemIntrinsic>(&instruction()))
      Write->setDestAlignment(std::min(Write->getDestAlign().valueOrOne(), Most));
  }
};

/// A block copy has two accesses. Markers that stand for a use of memory have them too.
inline llvm::SmallVector<Access, 2> accessesOf(llvm::Instruction &I) {
  using namespace llvm;
  const auto Of = [&](unsigned Operand, const Value *Moved, bool Reads, bool Writes) {
    const uint64_t Size = I.getDataLayout().getTypeStoreSize(Moved->getType());
    return Access{&I.getOperandUse(Operand), ConstantInt::get(Type::getInt64Ty(I.getContext()), Size), Reads, Writes};
  };
  if (isa<LoadInst>(I))
    return {Of(0, &I, true, false)};
  if (isa<StoreInst>(I))
    return {Of(1, I.getOperand(0), false, true)};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I))
    return {Of(0, I.getOperand(1), true, true)};
  if (isMarker(&I, Marker::Claim))
    return {{&I.getOperandUse(0), I.getOperand(1), true, false}};
  if (isMarker(&I, Marker::Part))
    return {{&I.getOperandUse(0), I.getOperand(1), true, false}, {&I.getOperandUse(0), I.getOperand(1), false, true}};
  SmallVector<Access, 2> All;
  if (isMarker(&I, Marker::Multiply))
    for (const auto &[Operand, Bytes] : TileProduct::of(I).pointers())
      All.push_back({&I.getOperandUse(Operand), ConstantInt::get(Type::getInt64Ty(I.getContext()), Bytes), true,
                     /*Writes=*/Operand == 0});
  if (auto *Transfer = dyn_cast<MemTransferInst>(&I))
    All.push_back({&Transfer->getRawSourceUse(), Transfer->getLength(), true, false});
  if (auto *Write = dyn_cast<MemIntrinsic>(&I))
    All.push_back({&Write->getRawDestUse(), Write->getLength(), false, true});
  return All;
}

} // namespace ferry
