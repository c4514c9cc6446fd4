#include "Memory/VirtualBases.h"

#include "Kernel/Markers.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

bool markVirtualBases(const KernelCode &Code, PointsTo &Pointers) {
  using namespace PatternMatch;
  SmallVector<WeakTrackingVH> Replaced;
  for (Instruction *I : Code.instructions()) {
    // object + *(*object + slot)
    Value *Object = nullptr;
    ConstantInt *Slot = nullptr;
    if (!match(I, m_PtrAdd(m_Value(Object), m_Load(m_PtrAdd(m_Load(m_Deferred(Object)), m_ConstantInt(Slot))))))
      continue;
    PointsTo::Set Targets = Pointers.targets(Object);
    erase_if(Targets, [&](const Pointee &Target) {
      return Target.PastEnd || Pointers.object(Target.Object).is(MemoryObject::Kind::Null);
    });
    if (Targets.empty() ||
        !all_of(Targets, [&](const Pointee &Target) { return Pointers.virtualBase(Target, Slot->getSExtValue()); }))
      continue;
    IRBuilder<> Builder(I);
    I->replaceAllUsesWith(createMarker(Builder, Marker::VirtualBase, I->getType(), {Object, Slot}));
    Replaced.emplace_back(I);
  }
  const bool Found = !Replaced.empty();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
  return Found;
}

} // namespace ferry
