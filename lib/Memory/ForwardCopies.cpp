#include "Memory/ForwardCopies.h"

#include "Kernel/Access.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;

static bool forward(AllocaInst &Local, MemTransferInst &Copy) {
  const auto *Length = dyn_cast<ConstantInt>(Copy.getLength());
  if (Copy.getDest() != &Local || !Length ||
      Local.getAllocationSize(Local.getDataLayout()) != TypeSize::getFixed(Length->getZExtValue()))
    return false;

  // Where locals have an address space of their own, the code works on casts of them.
  Value *Source = Copy.getRawSource();
  SmallVector<Use *> Uses;
  SmallVector<Instruction *> Dead = {&Copy};
  for (SmallVector<Value *> Names = {&Local}; !Names.empty();)
    for (Use &U : Names.pop_back_val()->uses()) {
      if (isa<AddrSpaceCastInst>(U.getUser()))
        Names.push_back(U.getUser());
      else if (isa<LifetimeIntrinsic>(U.getUser()))
        Dead.push_back(cast<Instruction>(U.getUser()));
      else if (U.getUser() != &Copy)
        Uses.push_back(&U);
    }
  const DominatorTree Dominators(*Local.getFunction());
  if (!all_of(Uses, [&](const Use *U) {
        return (U->get()->getType() == Source->getType() || isa<MemCpyInst>(U->getUser())) &&
               Dominators.dominates(&Copy, *U);
      }))
    return false;

  for (Use *U : Uses) {
    if (auto *Onward = dyn_cast<MemCpyInst>(U->getUser())) {
      IRBuilder<>(Onward).CreateMemCpy(Onward->getRawDest(), Onward->getDestAlign(), Source, Copy.getSourceAlign(),
                                       Onward->getLength());
      Dead.push_back(Onward);
    } else {
      U->set(Source);
    }
  }
  for (Instruction *I : Dead)
    I->eraseFromParent();
  return true;
}

bool forwardCopies(const KernelCode &Code, PointsTo &Pointers) {
  MapVector<unsigned, SmallVector<Instruction *, 1>> Writers;
  for (Instruction *I : Code.instructions())
    for (const Access &Use : accessesOf(*I))
      for (const Pointee &Target : Use.Writes ? Pointers.targets(*Use.Pointer) : PointsTo::Set())
        Writers[Target.Object].push_back(I);

  const auto IsFixedArgument = [&](const Pointee &Source) {
    return Pointers.object(Source.Object).ByValue && !Writers.contains(Source.Object);
  };
  for (const auto &[Object, Writes] : Writers) {
    auto *Copy = Writes.size() == 1 ? dyn_cast<MemTransferInst>(Writes.front()) : nullptr;
    if (!Copy || !Pointers.object(Object).is(ObjectKind::Local))
      continue;
    const PointsTo::Set Sources = Pointers.targets(Copy->getRawSource());
    if (Sources.size() == 1 && IsFixedArgument(Sources.front()) && Sources.front().Offset &&
        forward(*cast<AllocaInst>(Pointers.object(Object).Base), *Copy))
      return true;
  }
  return false;
}

bool copyPointersSingly(const KernelCode &Code, PointsTo &Pointers) {
  constexpr StringLiteral DoneMetadata = "ferry.copied";
  const auto IsHosts = [&](const Pointee &Target) { return Pointers.object(Target.Object).Type != nullptr; };
  bool Changed = false;
  for (Instruction *I : Code.instructions()) {
    auto *Copy = dyn_cast<MemTransferInst>(I);
    if (!Copy || Copy->hasMetadata(DoneMetadata) || none_of(Pointers.targets(Copy->getRawSource()), IsHosts) ||
        all_of(Pointers.targets(Copy->getRawDest()), IsHosts))
      continue;
    std::set<uint64_t> Slots;
    for (const Pointee &Copied : Pointers.written(*Copy))
      if (Pointers.isGathered(Copied.Object) && Copied.Slot != PointsTo::AnySlot)
        Slots.insert(Copied.Slot);
    IRBuilder<> Builder(Copy->getNextNode());
    Builder.SetCurrentDebugLocation(Copy->getDebugLoc());
    for (const uint64_t Slot : Slots) {
      Value *From = Builder.CreatePtrAdd(Copy->getRawSource(), Builder.getInt64(Slot));
      Value *Pointer = Builder.CreateLoad(Builder.getPtrTy(), From);
      Builder.CreateStore(Pointer, Builder.CreatePtrAdd(Copy->getRawDest(), Builder.getInt64(Slot)));
      Copy->setMetadata(DoneMetadata, MDNode::get(Copy->getContext(), {}));
      Changed = true;
    }
  }
  return Changed;
}

} // namespace ferry
