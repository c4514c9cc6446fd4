#include "Memory/CodePointers.h"

#include "Kernel/Markers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;

/// Marks a comparison with the device's value that has one with the host's beside it, if that is needed.
static constexpr StringLiteral TargetMetadata = "ferry.target";

static bool mayLeadTo(ObjectKind Kind, const Value *Pointer, PointsTo &Pointers) {
  return any_of(Pointers.targets(Pointer), [&](const Pointee &Some) { return Pointers.object(Some.Object).is(Kind); });
}

static Value *createTargetTest(Value *Pointer, Constant *Own, uint32_t Position, PointsTo &Pointers,
                               IRBuilderBase &Builder) {
  const PointsTo::Set Targets = Pointers.targets(Pointer);
  const auto IsOwn = [&](const Pointee &Some) { return Pointers.object(Some.Object).Base == getUnderlyingObject(Own); };
  Value *Holds = Targets.empty() || any_of(Targets, IsOwn) ? Builder.CreateICmpEQ(Pointer, Own) : Builder.getFalse();
  if (auto *Compare = dyn_cast<Instruction>(Holds))
    Compare->setMetadata(TargetMetadata, MDNode::get(Compare->getContext(), {}));
  if (Position == abi::none || (!Targets.empty() && !mayLeadTo(ObjectKind::Unknown, Pointer, Pointers)))
    return Holds;
  Value *OnHost = loadFromVariables(Position, Builder.getInt64Ty(), Builder);
  return Builder.CreateOr(Holds, Builder.CreateICmpEQ(Builder.CreatePtrToInt(Pointer, OnHost->getType()), OnHost));
}

static Value *resolveComparison(ICmpInst &Compare, const KernelSignature &Signature, PointsTo &Pointers) {
  const unsigned Side = isa<Function>(Compare.getOperand(1)) ? 1 : 0;
  auto *Own = dyn_cast<Function>(Compare.getOperand(Side));
  Value *Pointer = Compare.getOperand(1 - Side);
  const uint32_t Position = Own ? Signature.positionOfCallee(Own->getName()) : abi::none;
  if (Position == abi::none || !Compare.isEquality() || !mayLeadTo(ObjectKind::Unknown, Pointer, Pointers))
    return nullptr;
  IRBuilder<> Builder(&Compare);
  Value *Holds = createTargetTest(Pointer, Own, Position, Pointers, Builder);
  return Compare.getPredicate() == CmpInst::ICMP_EQ ? Holds : Builder.CreateNot(Holds);
}

bool resolveCodePointers(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers) {
  SmallVector<std::pair<Instruction *, Value *>> Resolved;
  SmallVector<WeakVH> Impossible;
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::IsTarget)) {
      IRBuilder<> Builder(I);
      if (constantArgument(I, 2) != abi::none && mayLeadTo(ObjectKind::Unknown, I->getOperand(0), Pointers))
        createMarker(Builder, Marker::Calls, Builder.getVoidTy(), {I->getOperand(0), I->getOperand(2)});
      Resolved.emplace_back(I, createTargetTest(I->getOperand(0), cast<Constant>(I->getOperand(1)),
                                                constantArgument(I, 2), Pointers, Builder));
    } else if (isMarker(I, Marker::Derived) && Pointers.targets(I).empty()) {
      Impossible.emplace_back(I);
    } else if (auto *Compare = dyn_cast<ICmpInst>(I); Compare && !Compare->hasMetadata(TargetMetadata)) {
      if (Value *Holds = resolveComparison(*Compare, Signature, Pointers))
        Resolved.emplace_back(I, Holds);
    }
  for (const auto &[Test, Holds] : Resolved) {
    Test->replaceAllUsesWith(Holds);
    Test->eraseFromParent();
  }
  if (!Resolved.empty()) // The cases that this has removed may have blurred what the others point to.
    return true;
  for (Value *Case : Impossible)
    if (auto *I = cast_or_null<Instruction>(Case)) {
      IRBuilder<> Builder(I);
      Fault{.Kind = abi::FaultKind::target}.create(Builder);
      changeToUnreachable(I);
    }
  return !Impossible.empty();
}

void planCalledPointers(const KernelSignature &Signature, const KernelCode &Code, PointsTo &Pointers,
                        ArrayRef<TracedAccess> Accesses, LeafPlanner &Planner) {
  std::multimap<unsigned, uint32_t> Known; // By the object that stands for what a member points to.
  for (Instruction *I : Code.instructions())
    if (isMarker(I, Marker::Calls)) {
      for (const Pointee &Target : Pointers.targets(I->getOperand(0)))
        Known.emplace(Target.Object, constantArgument(I, 1));
      I->eraseFromParent();
    }
  MemoryObjects &Objects = Pointers.objects();
  const auto Plan = [&](const Pointee &Holder, const Atom &Member) {
    for (const auto &[Object, Position] : make_range(Known.equal_range(Objects.child(Holder.Object, Member))))
      if (const bool IsTable =
              is_contained(map_range(Signature.Classes, std::mem_fn(&KernelClass::Position)), Position);
          !IsTable || Objects[Holder.Object].is(ObjectKind::Host)) // A level of objects has its classes already.
        Planner.addCallee(Objects.levelAt(Holder.Object, Member, Holder.View), Holder, Member,
                          {.variable = Position, .size = IsTable ? sizeof(void *) : 0});
  };
  for (const TracedAccess &Traced : Known.empty() ? ArrayRef<TracedAccess>() : Accesses)
    for (const Pointee &Holder : Traced.Targets) {
      const MemoryObject &Array = Objects[Holder.Object];
      const std::optional<uint64_t> Place = Array.Type ? Holder.placeIn(Array) : std::nullopt;
      if (Place && Traced.Use.Reads)
        for (const Atom &Member :
             Array.held(Holder.View)->atomsIn(*Place, *Place + Traced.Use.constantSize().value_or(0)))
          if (Member.Type->is(TypeLayout::Kind::CodePointer))
            Plan(Holder, Member);
    }
}

bool comparesMixedFunctions(const Instruction &I, PointsTo &Pointers) {
  const auto IsMixed = [&](unsigned Side) {
    return mayLeadTo(ObjectKind::Function, I.getOperand(Side), Pointers) &&
           mayLeadTo(ObjectKind::Unknown, I.getOperand(1 - Side), Pointers);
  };
  return isa<ICmpInst>(I) && !I.hasMetadata(TargetMetadata) && (IsMixed(0) || IsMixed(1));
}

} // namespace ferry
