#include "Proof/Confinement.h"

#include "Kernel/Access.h"
#include "Memory/PointsTo.h"
#include "Memory/Subarrays.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace ferry {
namespace {

Value *sizeOfPart(Instruction &Origin) {
  const auto *Element = dyn_cast<GetElementPtrInst>(&Origin);
  return Element ? ConstantInt::get(Type::getInt64Ty(Origin.getContext()),
                                    Origin.getDataLayout().getTypeAllocSize(Element->getSourceElementType()))
                 : Origin.getOperand(1);
}

/// The span or the member array that a pointer comes from, or null.
Instruction *markedAround(Value *Pointer) {
  const Derivation From = derive(Pointer, isSubarrayMarker);
  return From.Origins.size() == 1 ? From.Origins.front() : nullptr;
}

/// The subscript that chose the class or the array which a pointer moves within, or null.
Instruction *elementAround(Value *Pointer) {
  const Derivation From = derive(Pointer, [](const Value *V) {
    const auto *GEP = dyn_cast<GetElementPtrInst>(V);
    return GEP && GEP->getNumIndices() == 1 && !GEP->hasAllConstantIndices() &&
           GEP->getSourceElementType()->isAggregateType();
  });
  if (From.Origins.size() != 1 ||
      From.LongestStride >= cast<ConstantInt>(sizeOfPart(*From.Origins.front()))->getZExtValue())
    return nullptr;
  return From.Origins.front();
}

/// An iterator or a span may be passed as an aggregate, or in a local variable.
void collectPointers(Value *Argument, SmallVectorImpl<Value *> &Found) {
  for (; isa<InsertValueInst>(Argument); Argument = cast<User>(Argument)->getOperand(0))
    collectPointers(cast<User>(Argument)->getOperand(1), Found);
  auto *Local = dyn_cast<AllocaInst>(getUnderlyingObject(Argument));
  if (!Local)
    return Found.push_back(Argument);
  for (Instruction &I : instructions(*Local->getFunction()))
    if (auto *Store = dyn_cast<StoreInst>(&I); Store && getUnderlyingObject(Store->getPointerOperand()) == Local)
      Found.push_back(Store->getValueOperand());
}

/// Marks a choice among spans as a span of its own. libc++'s `subspan` makes such a choice.
void markChoiceOfSpans(Instruction &Choice) {
  const unsigned First = isa<SelectInst>(Choice) ? 1 : 0;
  if (!isa<PHINode, SelectInst>(Choice) ||
      !all_of(drop_begin(Choice.operand_values(), First), [](const Value *V) { return isMarker(V, Marker::Span); }))
    return;
  IRBuilder<> Builder(&Choice);
  Value *Size = nullptr;
  const auto SizeAt = [&](unsigned Position) { return cast<User>(Choice.getOperand(Position))->getOperand(1); };
  if (const auto *Phi = dyn_cast<PHINode>(&Choice)) {
    PHINode *Twin = Builder.CreatePHI(Builder.getInt64Ty(), Phi->getNumIncomingValues());
    for (const auto &[Position, From] : enumerate(Phi->blocks()))
      Twin->addIncoming(SizeAt(Position), From);
    Size = Twin;
  } else {
    Size = Builder.CreateSelect(Choice.getOperand(0), SizeAt(1), SizeAt(2));
  }
  Builder.SetInsertPoint(isa<PHINode>(Choice) ? Choice.getParent()->getFirstInsertionPt()
                                              : std::next(Choice.getIterator()));
  CallInst *Marked = createMarker(Builder, Marker::Span, Choice.getType(), {&Choice, Size});
  Choice.replaceUsesWithIf(Marked, [&](const Use &U) { return U.getUser() != Marked; });
}

class Confiner {
public:
  Confiner(const KernelSignature &Signature, const KernelCode &Code) : Code(Code), Pointers(Signature, Code) {}

  void run() {
    std::vector<Access> Accesses;
    for (Instruction *I : Code.instructions())
      if (!I->isAtomic() && !markerOf(I))
        append_range(Accesses, accessesOf(*I));
    SmallSetVector<unsigned, 4> Written;
    for (const Access &Use : Accesses)
      for (const Pointee &Target : Pointers.targets(*Use.Pointer))
        if (Use.Writes && !Target.IsUnchecked && Pointers.object(Target.Object).is(MemoryObject::Kind::Elements))
          Written.insert(Target.Object);
    erase_if(Accesses, [&](const Access &Use) {
      return none_of(Pointers.targets(*Use.Pointer),
                     [&](const Pointee &Target) { return Written.contains(Target.Object) && !Target.IsUnchecked; });
    });
    for (const unsigned Object : Written)
      confineHelpers(Object, Accesses);
    for (const Access &Use : Accesses) {
      if (Use.instruction().getFunction() != Code.Body)
        continue;
      if (Instruction *Element = elementAround(*Use.Pointer); Element && !maySpanElements(Use, *Element))
        confine(Use, *Element, sizeOfPart(*Element));
      if (Instruction *Marked = markedAround(*Use.Pointer))
        confine(Use, *Marked, sizeOfPart(*Marked));
    }
  }

private:
  bool pointsInto(const Value *Pointer, unsigned Object) {
    return is_contained(map_range(Pointers.targets(Pointer), [](const Pointee &P) { return P.Object; }), Object);
  }

  /// The one part of an array that a call's arguments point into, or null.
  Instruction *partGivenTo(CallInst &Call, unsigned Object) {
    SmallVector<Value *> Given;
    for (Value *Argument : Call.args())
      collectPointers(Argument, Given);
    SmallSetVector<Instruction *, 2> Parts;
    for (Value *Pointer : Given) {
      if (!pointsInto(Pointer, Object))
        continue;
      // An element counts as a part only if it is an array. A pointer to any other may well be the start of a row of
      // them.
      auto *Element = cast_or_null<GetElementPtrInst>(elementAround(Pointer));
      Instruction *Marked = markedAround(Pointer);
      Parts.insert(Marked || !Element || !isArray(Element->getSourceElementType()) ? Marked : Element);
    }
    return Parts.size() == 1 && Parts.front() && DominatorTree(*Code.Body).dominates(Parts.front(), &Call)
               ? Parts.front()
               : nullptr;
  }

  /// The summary does not follow recursion. So each call of a helper counts as an access to the whole part that it is
  /// given, and the helper's own accesses are checked against that part.
  void confineHelpers(unsigned Object, ArrayRef<Access> Accesses) {
    SmallVector<Access> Inside;
    for (const Access &Use : Accesses)
      if (Code.isHelper(Use.instruction().getFunction()) && pointsInto(*Use.Pointer, Object))
        Inside.push_back(Use);
    const auto IsMixed = [&](const Access &Use) {
      return any_of(Pointers.targets(*Use.Pointer), [&](const Pointee &P) { return P.Object != Object; });
    };
    if (Inside.empty() || any_of(Inside, IsMixed))
      return;
    SmallVector<std::pair<CallInst *, Instruction *>> Calls;
    for (Instruction *I : Code.instructions())
      if (auto *Call = dyn_cast<CallInst>(I);
          Call && Code.isHelper(Call->getCalledFunction()) && !Code.isHelper(I->getFunction()))
        Calls.emplace_back(Call, I->getFunction() == Code.Body ? partGivenTo(*Call, Object) : nullptr);
    if (is_contained(make_second_range(Calls), nullptr))
      return;

    const unsigned Slot = Code.keptWords();
    for (const auto &[Call, Origin] : Calls) {
      IRBuilder<> Builder(Call);
      Value *Size = sizeOfPart(*Origin);
      // The prover cannot place a part whose start is data. An inspector can, if the whole part is all that it meets.
      if (isIrregular(Origin) && Announced.insert(Origin).second) {
        IRBuilder<> After(Origin->getNextNode());
        After.SetCurrentDebugLocation(Call->getDebugLoc());
        createMarker(After, Marker::Part, After.getVoidTy(), {Origin, Size});
      } else if (!Announced.contains(Origin)) {
        createMarker(Builder, Marker::Part, Builder.getVoidTy(), {Origin, Size});
      }
      createMarker(Builder, Marker::Keep, Builder.getVoidTy(),
                   {Builder.getInt32(Slot), Builder.CreatePtrToInt(Origin, Builder.getInt64Ty())});
      createMarker(Builder, Marker::Keep, Builder.getVoidTy(), {Builder.getInt32(Slot + 1), Size});
    }
    for (const Access &Use : Inside) {
      IRBuilder<> Builder(&Use.instruction());
      const auto Kept = [&](unsigned From) {
        return createMarker(Builder, Marker::Kept, Builder.getInt64Ty(), Builder.getInt32(From));
      };
      Value *Pointer = *Use.Pointer;
      Value *Start = Builder.CreateSub(Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()), Kept(Slot));
      Value *Size = Builder.CreateZExt(Use.Size, Builder.getInt64Ty());
      Use.Pointer->set(createMarker(Builder, Marker::Unchecked, Pointer->getType(), Pointer));
      Value *Fits = Builder.CreateOr(liesWithin(Start, Size, Kept(Slot + 1), Builder), Builder.CreateIsNull(Size));
      Fault{.Kind = abi::FaultKind::address}.createIf(Builder.CreateNot(Fits), &Use.instruction());
    }
  }

  /// Whether a number depends on anything but indices and launch values.
  bool isIrregular(Value *Number) {
    SmallSetVector<Value *, 16> Seen;
    Seen.insert(Number);
    for (size_t Next = 0; Next < Seen.size(); ++Next) {
      auto *I = dyn_cast<Instruction>(Seen[Next]);
      if (isa_and_nonnull<LoadInst>(I) && all_of(Pointers.targets(I->getOperand(0)), [&](const Pointee &Target) {
            return Pointers.object(Target.Object).is(MemoryObject::Kind::Host) && Target.Offset;
          }))
        continue;
      if (I && (isa<PHINode>(I) || I->mayReadFromMemory()))
        return true;
      if (I)
        Seen.insert_range(I->operand_values());
    }
    return false;
  }

  /// A `memmove` that starts at an element may go on through its neighbours, as in `std::sort`. That is unlikely only
  /// if the element is an array which the index picks, and no span starts at it.
  bool maySpanElements(const Access &Use, Instruction &Element) {
    if (const std::optional<uint64_t> Size = Use.constantSize())
      return *Size > cast<ConstantInt>(sizeOfPart(Element))->getZExtValue();
    Instruction *Marked = markedAround(*Use.Pointer);
    return !isArray(cast<GetElementPtrInst>(Element).getSourceElementType()) || isIrregular(&Element) ||
           (Marked && isMarker(Marked, Marker::Span) && elementAround(Marked) == &Element);
  }

  void confine(const Access &Use, Instruction &Origin, Value *Limit) {
    Instruction &I = Use.instruction();
    IRBuilder<> Builder(&I);
    auto *Block = dyn_cast<MemIntrinsic>(&I);
    Value *Size = Builder.CreateZExt(Block ? Block->getLength() : &*Use.Size, Builder.getInt64Ty());
    Value *Start = Distance.between(&Origin, *Use.Pointer);
    if (!isIrregular(Start) && !isIrregular(Size))
      return;
    // The check and the address must share one opaque number, or the prover would not see that the check bounds it.
    if (!isa<Constant>(Size)) {
      Size = isMarker(Size, Marker::Opaque) ? Size : createMarker(Builder, Marker::Opaque, Size->getType(), Size);
      Start = Builder.CreateSelect(Builder.CreateIsNull(Size), Builder.getInt64(0), Start);
      Block->setLength(Builder.CreateTrunc(Size, Block->getLength()->getType()));
    }
    Start = createMarker(Builder, Marker::Opaque, Start->getType(), Start);
    Value *Pointer = Builder.CreatePtrAdd(&Origin, Start);
    Use.Pointer->set(Announced.contains(&Origin) ? createMarker(Builder, Marker::Unchecked, Pointer->getType(), Pointer)
                                                 : Pointer);
    Fault{.Kind = abi::FaultKind::address}.createIf(Builder.CreateNot(liesWithin(Start, Size, Limit, Builder)), &I);
  }

  const KernelCode &Code;
  PointsTo Pointers;
  Distances Distance;
  SmallPtrSet<const Instruction *, 2> Announced; ///< The parts that count as accessed whole from where they are formed.
};

} // namespace

void confineToParts(const KernelSignature &Signature, const KernelCode &Code) {
  for (Instruction *I : Code.instructions())
    markChoiceOfSpans(*I);
  Confiner(Signature, Code).run();
}

} // namespace ferry
