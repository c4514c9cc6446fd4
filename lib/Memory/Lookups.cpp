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

/// Whether an instruction picks an element that holds addresses, by a subscript that is the same for all indices.
static bool picksElement(Value *V, PointsTo &Pointers) {
  auto *GEP = dyn_cast<GetElementPtrInst>(V);
  if (!GEP || GEP->getNumIndices() != 1 || !GEP->getOperand(1)->getType()->isIntegerTy(64))
    return false;
  const auto MovesOn = [&](const User *U) {
    const auto *Next = dyn_cast<GetElementPtrInst>(U);
    return isa<PHINode, SelectInst>(U) ||
           (Next && Next->getNumIndices() == 1 && Next->getSourceElementType() == GEP->getSourceElementType());
  };
  const auto HoldsAddresses = [&](const Pointee &Target) {
    const TypeLayout *Element = Pointers.object(Target.Object).held();
    return Element && !Element->IsPlain &&
           Element->Size == GEP->getDataLayout().getTypeAllocSize(GEP->getSourceElementType()) &&
           Pointers.element(Target, GEP->getOperand(1));
  };
  return none_of(GEP->users(), MovesOn) && allTargets(GEP->getPointerOperand(), Pointers, HoldsAddresses);
}

static bool followsPointer(Instruction &I, PointsTo &Pointers) {
  return any_of(isa<LoadInst>(I) ? Pointers.targets(&I) : Pointers.written(I),
                [&](const Pointee &Loaded) { return Pointers.isGathered(Loaded.Object); });
}

/// If an address lies at a constant offset in an array's first element, returns the array's start and that offset.
static std::pair<Value *, uint64_t> inFirstElement(Value *Pointer, PointsTo &Pointers, const DataLayout &Layout) {
  int64_t Offset = 0;
  Value *Start = GetPointerBaseWithConstantOffset(Pointer, Offset, Layout);
  const auto IsFirst = [&](const Pointee &Target) {
    const MemoryObject &Array = Pointers.object(Target.Object);
    return Array.mayHoldAddresses() && !Array.isLevel() && Target.Offset == 0 && Array.held() && Offset >= 0 &&
           std::cmp_less(Offset, Array.held()->Size);
  };
  return {allTargets(Start, Pointers, IsFirst) ? Start : nullptr, Offset};
}

/// The arrays in which indices write elements of their own, or follow their pointers. Even an element that all indices
/// share is then best reached through the array, since the prover sees how the two relate.
static SmallDenseSet<unsigned> findIndexedArrays(const KernelCode &Code, PointsTo &Pointers) {
  SmallDenseSet<unsigned> Indexed;
  for (Instruction *I : Code.instructions())
    for (const Access &Use : accessesOf(*I)) {
      Value *Pointer = *Use.Pointer;
      if ((!Use.Writes && !followsPointer(*I, Pointers)) || inFirstElement(Pointer, Pointers, I->getDataLayout()).first)
        continue;
      while (isa<GetElementPtrInst>(Pointer) && !picksElement(Pointer, Pointers))
        Pointer = cast<User>(Pointer)->getOperand(0);
      if (!isa<GetElementPtrInst>(Pointer))
        for (const Pointee &Target : Pointers.targets(Pointer))
          if (Pointers.object(Target.Object).is(MemoryObject::Kind::Elements))
            Indexed.insert(Target.Object);
    }
  return Indexed;
}

bool markLookups(const KernelCode &Code, PointsTo &Pointers) {
  const SmallDenseSet<unsigned> Indexed = findIndexedArrays(Code, Pointers);
  const auto IsShared = [&](const Value *Array) {
    return none_of(Pointers.targets(Array), [&](const Pointee &Target) { return Indexed.contains(Target.Object); });
  };
  // All is decided before the code changes.
  SmallVector<std::tuple<Use *, Value *, uint64_t>> InFirst;
  SmallVector<Instruction *> Picks;
  for (Instruction *I : Code.instructions()) {
    if (picksElement(I, Pointers) && IsShared(I->getOperand(0)) && !I->use_empty())
      Picks.push_back(I);
    for (const Access &Use : followsPointer(*I, Pointers) ? accessesOf(*I) : SmallVector<Access, 2>())
      if (const auto [Start, Offset] = inFirstElement(*Use.Pointer, Pointers, I->getDataLayout());
          Start && IsShared(Start) && Use.Reads)
        InFirst.emplace_back(Use.Pointer, Start, Offset);
  }

  SmallVector<WeakTrackingVH> Replaced;
  const auto Replace = [&](Instruction *I, Value *Marked) {
    I->replaceAllUsesWith(Marked);
    Replaced.emplace_back(I);
  };
  for (const auto &[Pointer, Start, Offset] : InFirst) {
    IRBuilder<> Builder(cast<Instruction>(Pointer->getUser()));
    Value *First = createMarker(Builder, Marker::Element, Start->getType(), {Start, Builder.getInt64(0)});
    Pointer->set(Builder.CreatePtrAdd(First, Builder.getInt64(Offset)));
  }
  for (Instruction *I : Code.instructions())
    if (Value *Marked = I->use_empty() ? nullptr : markVirtualBase(*I, Pointers))
      Replace(I, Marked);
  for (Instruction *I : Picks) {
    IRBuilder<> Builder(I);
    Replace(I, createMarker(Builder, Marker::Element, I->getType(), {I->getOperand(0), I->getOperand(1)}));
  }
  const bool Found = !Replaced.empty() || !InFirst.empty();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  return Found;
}

} // namespace ferry
