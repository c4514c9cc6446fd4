#include "Memory/Lookups.h"

#include "Kernel/Markers.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

/// Whether `Follows` accepts each object that a pointer may lead to, and there is one.
static bool allTargets(const Value *Pointer, PointsTo &Pointers, function_ref<bool(const Pointee &)> Follows) {
  PointsTo::Set Targets = Pointers.targets(Pointer);
  erase_if(Targets, [&](const Pointee &Target) {
    return Target.PastEnd || Pointers.object(Target.Object).is(MemoryObject::Kind::Null);
  });
  return !Targets.empty() && all_of(Targets, Follows);
}

static Value *markVirtualBase(Instruction &I, PointsTo &Pointers) {
  using namespace PatternMatch;
  Value *Object = nullptr;
  ConstantInt *Slot = nullptr;
  if (!match(&I, m_PtrAdd(m_Value(Object), m_Load(m_PtrAdd(m_Load(m_Deferred(Object)), m_ConstantInt(Slot))))) ||
      !allTargets(Object, Pointers, [&](const Pointee &Target) {
        return Pointers.virtualBase(Target, Slot->getSExtValue()).has_value();
      }))
    return nullptr;
  IRBuilder<> Builder(&I);
  return createMarker(Builder, Marker::VirtualBase, I.getType(), {Object, Slot});
}

static Value *markElement(Instruction &I, PointsTo &Pointers) {
  auto *GEP = dyn_cast<GetElementPtrInst>(&I);
  if (!GEP || GEP->getNumIndices() != 1 || !GEP->getOperand(1)->getType()->isIntegerTy(64))
    return nullptr;
  const auto MovesOn = [&](const User *U) {
    const auto *Next = dyn_cast<GetElementPtrInst>(U);
    return isa<PHINode, SelectInst>(U) ||
           (Next && Next->getNumIndices() == 1 && Next->getSourceElementType() == GEP->getSourceElementType());
  };
  const auto HoldsAddresses = [&](const Pointee &Target) {
    const MemoryObject &Object = Pointers.object(Target.Object);
    const TypeLayout *Element = Object.isPointee() ? Object.Via->Type->Element : nullptr;
    return Element && !Element->IsPlain &&
           Element->Size == I.getDataLayout().getTypeAllocSize(GEP->getSourceElementType()) &&
           Pointers.element(Target, GEP->getOperand(1));
  };
  if (any_of(GEP->users(), MovesOn) || !allTargets(GEP->getPointerOperand(), Pointers, HoldsAddresses))
    return nullptr;
  IRBuilder<> Builder(&I);
  return createMarker(Builder, Marker::Element, I.getType(), {GEP->getPointerOperand(), GEP->getOperand(1)});
}

bool markLookups(const KernelCode &Code, PointsTo &Pointers) {
  SmallVector<WeakTrackingVH> Replaced;
  for (Instruction *I : Code.instructions()) {
    for (const auto Mark : {markVirtualBase, markElement})
      if (Value *Marked = I->use_empty() ? nullptr : Mark(*I, Pointers)) {
        I->replaceAllUsesWith(Marked);
        Replaced.emplace_back(I);
      }
  }
  const bool Found = !Replaced.empty();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  return Found;
}

} // namespace ferry
