#include "Memory/CallerLocals.h"

#include "Memory/Offsets.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

static constexpr uint64_t LinkSize = sizeof(uint64_t);

static uint64_t linkOffset(const AllocaInst &Local) { return alignTo(bytesOf(Local), LinkSize); }

static Value *fitsIn(const AllocaInst &Local, Value *Start, Value *Pointer, Value *Size, IRBuilderBase &Builder) {
  Value *Distance = Builder.CreateSub(addressAsNumber(Pointer, Builder), Start);
  return liesWithin(Distance, Size, Builder.getInt64(bytesOf(Local)), Builder);
}

CallerLocals::CallerLocals(const KernelCode &Code, PointsTo &Pointers, ArrayRef<TracedAccess> Accesses)
    : Code(Code), Pointers(Pointers), FirstSlot(Code.keptWords()) {
  for (const TracedAccess &Traced : Accesses) {
    if (!needsBounds(Traced))
      continue;
    SmallSetVector<AllocaInst *, 2> Locals;
    for (const Pointee &Target : Traced.Targets)
      if (isElsewhere(Traced.Use, Target))
        Locals.insert(localOf(Target));
    for (AllocaInst *Local : Locals) {
      Slots.try_emplace(Local, endSlot());
      if (Locals.size() > 1 || hasManyInstances(*Local))
        Confusable.insert(Local);
    }
  }
  if (!Confusable.empty())
    findEscapes();
}

AllocaInst *CallerLocals::localOf(const Pointee &Target) const {
  return dyn_cast_or_null<AllocaInst>(Pointers.object(Target.Object).Base);
}

bool CallerLocals::hasManyInstances(const AllocaInst &Local) const { return Code.isHelper(Local.getFunction()); }

bool CallerLocals::isOwn(const Value *Base, const Function &F) const {
  const auto *Local = dyn_cast_or_null<AllocaInst>(Base);
  return Local && Local->getFunction() == &F && !hasManyInstances(*Local);
}

bool CallerLocals::isElsewhere(const Access &Use, const Pointee &Target) const {
  const AllocaInst *Local = localOf(Target);
  return Local && !isOwn(Local, *Use.instruction().getFunction()) && getUnderlyingObject(*Use.Pointer, 0) != Local;
}

bool CallerLocals::isKnownToFit(const Pointee &Target, std::optional<uint64_t> Size) const {
  const uint64_t Bytes = bytesOf(*localOf(Target));
  return Size && Target.Offset && *Size <= Bytes && static_cast<uint64_t>(*Target.Offset) <= Bytes - *Size;
}

/// Most accesses to a caller's variable are at a known offset that fits. They need only a test for null.
bool CallerLocals::needsBounds(const TracedAccess &Traced) const {
  return any_of(Traced.Targets, [&](const Pointee &Target) {
    if (Pointers.object(Target.Object).is(MemoryObject::Kind::Null))
      return !Target.Offset;
    return !isElsewhere(Traced.Use, Target) || !isKnownToFit(Target, Traced.Use.constantSize());
  });
}

void CallerLocals::findEscapes() {
  for (Instruction *I : Code.instructions())
    for (Use &Operand : I->operands()) {
      const bool HandsOn = isa<ReturnInst, InsertValueInst>(I) || (isa<StoreInst>(I) && Operand.getOperandNo() == 0) ||
                           (isa<CallInst>(I) && is_contained(Code.functions(), cast<CallInst>(I)->getCalledFunction()));
      if (!HandsOn || !Operand->getType()->isPointerTy() || !isa<GetElementPtrInst, PHINode, SelectInst>(Operand))
        continue;
      for (const Pointee &Target : Pointers.targets(Operand))
        if (Confusable.contains(localOf(Target)) && !isKnownToFit(Target, 0))
          Escapes.insert({&Operand, localOf(Target)});
    }
}

/// The pointer as it was before this function's arithmetic.
Value *CallerLocals::originOf(Value *Pointer) {
  if (Value *Known = Origins.lookup(Pointer))
    return Known;
  if (auto *GEP = dyn_cast<GetElementPtrInst>(Pointer))
    return originOf(GEP->getPointerOperand());
  if (!isa<PHINode, SelectInst>(Pointer))
    return Pointer;
  auto *Choice = cast<Instruction>(Pointer);
  Instruction *Twin = Choice->clone();
  Twin->insertBefore(Choice->getIterator());
  Origins[Pointer] = Twin;
  for (Use &Operand : drop_begin(Twin->operands(), isa<SelectInst>(Twin)))
    Operand = originOf(Operand);
  return Twin;
}

/// The address of the instance that a pointer was derived from, or zero if it came from another variable.
Value *CallerLocals::instanceFor(AllocaInst &Local, Value *Pointer, IRBuilderBase &Builder) {
  Value *Newest = Local.getFunction() == Builder.GetInsertBlock()->getParent()
                      ? addressAsNumber(&Local, Builder)
                      : createMarker(Builder, Marker::Kept, Builder.getInt64Ty(), Builder.getInt32(Slots[&Local]));
  if (!Confusable.contains(&Local))
    return Newest;
  Value *Origin = originOf(Pointer);
  if (!hasManyInstances(Local))
    return Builder.CreateSelect(fitsIn(Local, Newest, Origin, Builder.getInt64(0), Builder), Newest,
                                Builder.getInt64(0));
  return Builder.CreateCall(libraryFunction(*Local.getModule(), "instance_around"),
                            {addressAsNumber(Origin, Builder), Newest, Builder.getInt64(bytesOf(Local)),
                             Builder.getInt64(linkOffset(Local))});
}

Value *CallerLocals::isInside(const TracedAccess &Traced, Value *Size, IRBuilderBase &Builder) {
  Value *Pointer = *Traced.Use.Pointer;
  if (!needsBounds(Traced)) {
    Value *IsReal = Builder.getTrue();
    for (const Pointee &Target : Traced.Targets)
      if (!localOf(Target)) // The target is null, so the pointer may be just a member's offset.
        IsReal = Builder.CreateAnd(IsReal, Builder.CreateICmpNE(addressAsNumber(Pointer, Builder),
                                                                Builder.getInt64(Target.Offset.value_or(0))));
    return IsReal;
  }
  Value *Inside = Builder.getFalse();
  for (const Pointee &Target : Traced.Targets)
    if (isElsewhere(Traced.Use, Target)) {
      Value *Start = instanceFor(*localOf(Target), Pointer, Builder);
      Value *Fits = fitsIn(*localOf(Target), Start, Pointer, Size, Builder);
      Inside = Builder.CreateOr(Inside, Builder.CreateAnd(Builder.CreateIsNotNull(Start), Fits));
    }
  return Inside;
}

void CallerLocals::publish(AllocaInst &Local, unsigned Slot) {
  Function &Owner = *Local.getFunction();
  IRBuilder<> Builder(&*afterPrologue(Owner));
  const auto Keep = [&](Value *Word) {
    createMarker(Builder, Marker::Keep, Builder.getVoidTy(), {Builder.getInt32(Slot), Word});
  };
  // The link also keeps a pointer past the end of one variable from being one to the start of the next.
  const uint64_t Link = linkOffset(Local);
  Local.setAllocatedType(ArrayType::get(Builder.getInt8Ty(), Link + LinkSize));
  Local.setOperand(0, Builder.getInt32(1));
  Local.setAlignment(std::max(Local.getAlign(), Align(LinkSize)));

  const SmallVector<Instruction *> Markers = lifetimeMarkersOf(Local);
  if (!hasManyInstances(Local)) {
    if (Markers.empty())
      Keep(addressAsNumber(&Local, Builder));
    for (Instruction *Marker : Markers) { // Outside the variable's lifetime, another may have its memory.
      Builder.SetInsertPoint(Marker);
      const bool Starts = cast<IntrinsicInst>(Marker)->getIntrinsicID() == Intrinsic::lifetime_start;
      Keep(Starts ? addressAsNumber(&Local, Builder) : Builder.getInt64(0));
    }
    return;
  }
  Value *Previous = createMarker(Builder, Marker::Kept, Builder.getInt64Ty(), Builder.getInt32(Slot));
  Builder.CreateStore(Previous, Builder.CreateConstGEP1_64(Builder.getInt8Ty(), &Local, Link));
  Keep(addressAsNumber(&Local, Builder));
  for (Instruction *Marker : Markers)
    Marker->eraseFromParent();
  for (BasicBlock &Block : Owner)
    if (isa<ReturnInst>(Block.getTerminator())) {
      Builder.SetInsertPoint(Block.getTerminator());
      Keep(Previous);
    }
}

void CallerLocals::finish() {
  for (const auto &[Operand, Local] : Escapes) {
    auto *At = cast<Instruction>(Operand->getUser());
    IRBuilder<> Builder(At);
    Value *Start = instanceFor(*Local, *Operand, Builder);
    Value *HasLeft = Builder.CreateNot(fitsIn(*Local, Start, *Operand, Builder.getInt64(0), Builder));
    Fault{.Kind = abi::FaultKind::address}.createIf(Builder.CreateAnd(Builder.CreateIsNotNull(Start), HasLeft), At);
  }
  for (const auto &[Local, Slot] : Slots)
    publish(*Local, Slot);
}

} // namespace ferry
