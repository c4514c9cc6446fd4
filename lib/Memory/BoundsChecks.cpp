#include "Memory/BoundsChecks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/InstSimplifyFolder.h"

using namespace llvm;

namespace ferry {

using ObjectKind = MemoryObject::Kind;

namespace {

/// One piece of memory that an access may fall into.
struct Candidate {
  unsigned Object;
  const ObjectSlice *Part; ///< Set if the object is a host object.
  const KernelClass *View;

  bool operator==(const Candidate &) const = default;
};

/// The bytes of a leaf that the current index has claimed.
struct Claim {
  Value *Begin, *Size;
  unsigned FirstSlot; ///< The two are also kept in this slot and the next, for recursive functions.
};

class BoundsChecker {
public:
  BoundsChecker(const KernelSignature &Signature, const KernelCode &Code, const MemoryObjects &Objects,
                const Slices &Parts, CallerLocals &Callers, LaunchValues &Values, RowPointers &Rows,
                ArenaPointers &Arena)
      : Signature(Signature), Code(Code), Objects(Objects), Parts(Parts), Callers(Callers), Values(Values), Rows(Rows),
        Arena(Arena), NextSlot(Callers.endSlot()) {}

  void check(const TracedAccess &Traced) {
    Instruction &I = Traced.Use.instruction();
    SmallVector<Candidate, 2> Candidates;
    const bool IsComplete = findCandidates(Traced, Candidates);
    IRBuilder<InstSimplifyFolder> Builder(I.getContext(), InstSimplifyFolder(I.getDataLayout()));
    Builder.SetInsertPoint(&I);
    Value *Size = Builder.CreateZExt(Traced.Use.Size, Builder.getInt64Ty());
    Value *Original = *Traced.Use.Pointer;
    const bool IsSingle = IsComplete && Candidates.size() == 1;

    Value *Inside = IsComplete ? Builder.getFalse() : Callers.isInside(Traced, Size, Builder);
    SmallVector<Placing, 2> Placings;
    for (const Candidate &C : Candidates)
      Inside = Builder.CreateOr(Inside, Placings.emplace_back(place(Traced, C, Size, Builder)).IsInside);
    Value *Address = IsComplete && all_of(Placings, std::mem_fn(&Placing::Address)) ? nullptr : Original;
    for (const Placing &There : make_filter_range(Placings, std::mem_fn(&Placing::Address)))
      Address = Address ? Builder.CreateSelect(There.IsInside, There.Address, Address) : There.Address;
    if (Address && !markerOf(&I))
      Traced.Use.Pointer->set(Address);
    const Fault Outside =
        IsSingle ? faultFor(Candidates.front(), Placings.front(), Builder) : Fault{.Kind = abi::FaultKind::address};
    Outside.createIf(Builder.CreateNot(Builder.CreateOr(Inside, Builder.CreateIsNull(Size))), &I);
    for (const auto &[C, There] : zip(Candidates, Placings))
      announce(Traced, C, There.Offset, Size, IsSingle ? Builder.getTrue() : There.IsInside);
  }

  /// Makes it a fault to touch an object behind a raw pointer, if the runtime has not found it.
  void checkExistence(const TracedAccess &Traced) {
    Instruction &I = Traced.Use.instruction();
    for (const Pointee &Target : Traced.Targets) {
      const MemoryObject &Object = Objects[Target.Object];
      if (!Object.is(ObjectKind::Host) || !Object.IsBehindPointer)
        continue;
      Value *Offset =
          Traced.Targets.size() > 1 ? Values.offsetIn(Target.Object, *Traced.Use.Pointer, *I.getFunction()) : nullptr;
      IRBuilder<> Builder(&I);
      Value *IsMissing = Builder.CreateNot(Values.exists(Target.Object, Builder));
      if (Offset)
        IsMissing = Builder.CreateAnd(IsMissing, Builder.CreateICmpULT(Offset, Builder.getInt64(Object.Type->Size)));
      Fault{.Kind = abi::FaultKind::null, .Text = nameAsText(Object, Builder)}.createIf(IsMissing, &I);
    }
  }

private:
  /// A raw pointer, or one into a host object, a row or the arena, is only a token. The access then gets an address.
  Placing place(const TracedAccess &Traced, const Candidate &C, Value *Size, IRBuilderBase &Builder) {
    if (isArena(C))
      return Arena.locate(Traced.Use, Size, Builder);
    if (Objects[C.Object].isLevel()) {
      const auto IsOwn = [&](const Pointee &Target) { return Target.Object == C.Object && Target.View == C.View; };
      return Rows.locate(Traced.Use, filter_to_vector(Traced.Targets, IsOwn), Size, Builder);
    }
    Function &F = *Traced.Use.instruction().getFunction();
    Placing Found{.Offset = Builder.CreateSub(Values.offsetIn(C.Object, *Traced.Use.Pointer, F),
                                              Builder.getInt64(Values.offsetOf(C.Object, C.Part ? C.Part->Begin : 0)))};
    Found.IsInside = isInside(Traced.Use, C, Found.Offset, Size, Builder);
    if (!C.Part && !isPointed(C))
      return Found;
    if (leafOf(C) == abi::none) // It lies in the argument block.
      Traced.Use.limitAlignment(Align(sizeof(uint64_t)));
    Value *Origin = C.Part ? Values.startOf(*C.Part, F)
                           : Values.read({.kind = abi::ValueKind::address, .source = leafOf(C)}, Builder.getPtrTy(), F);
    Found.Address = Builder.CreatePtrAdd(Origin, Found.Offset);
    return Found;
  }

  Fault faultFor(const Candidate &C, const Placing &There, IRBuilderBase &Builder) {
    if (isPointed(C) && !Claims.contains(C.Object))
      return {.Kind = abi::FaultKind::pointer,
              .First = fromArrayStart(C, There.Offset, Builder),
              .Second = sizeOf(C, Builder),
              .Leaf = leafOf(C)};
    if (There.InRow && Objects[C.Object].Rows != abi::Rows::containers)
      return {.Kind = abi::FaultKind::pointer, .First = There.InRow, .Second = There.Bytes, .Leaf = leafOf(C)};
    return {.Kind = abi::FaultKind::address, .Leaf = leafOf(C)};
  }

  Value *nameAsText(const MemoryObject &Object, IRBuilderBase &Builder) {
    Value *&Text = Names[&Object];
    return Text ? Text : Text = Builder.CreateGlobalString(Signature.spell(Object.Name));
  }

  [[nodiscard]] bool isPointed(const Candidate &C) const { return !C.Part && Objects[C.Object].isPointee(); }

  [[nodiscard]] bool isArena(const Candidate &C) const { return Objects[C.Object].is(ObjectKind::Arena); }

  /// Offsets count from a raw pointer's own value, which may lie anywhere in its array.
  Value *fromArrayStart(const Candidate &C, Value *Start, IRBuilderBase &Builder) {
    return Builder.CreateAdd(Start, Values.read({.kind = abi::ValueKind::lead, .source = leafOf(C)},
                                                Builder.getInt64Ty(), *Builder.GetInsertBlock()->getParent()));
  }

  /// If an access lies within one element, the element's number, or else null. A check of the number also catches a
  /// subscript so large that its offset in bytes wraps round.
  Value *elementNumber(const Access &Use, unsigned Elements, IRBuilderBase &Builder) {
    const DataLayout &Layout = Use.instruction().getDataLayout();
    SmallMapVector<Value *, APInt, 4> Terms;
    APInt Bytes(64, 0);
    Value *Pointer = *Use.Pointer;
    for (; isa<GEPOperator>(Pointer); Pointer = cast<GEPOperator>(Pointer)->getPointerOperand())
      if (Pointer->getType() != Builder.getPtrTy() ||
          !cast<GEPOperator>(Pointer)->collectOffset(Layout, 64, Terms, Bytes))
        return nullptr;

    const auto Stride = static_cast<int64_t>(Objects[Elements].Type->Element->Size);
    const std::optional<uint64_t> Size = Use.constantSize();
    if (Pointer != Values.startOf(Elements, *Use.instruction().getFunction()) || !Size ||
        mod(Bytes.getSExtValue(), Stride) + *Size > static_cast<uint64_t>(Stride) ||
        any_of(Terms, [&](const auto &Term) { return Term.second.srem(Stride) != 0; }))
      return nullptr;
    Value *Number = Builder.getInt64(divideFloorSigned(Bytes.getSExtValue(), Stride));
    for (const auto &[Index, Scale] : Terms)
      Number = Builder.CreateAdd(Number, Builder.CreateMul(Builder.CreateSExtOrTrunc(Index, Builder.getInt64Ty()),
                                                           Builder.getInt(Scale.sdiv(Stride))));
    return Number;
  }

  Value *sizeOf(const Candidate &C, IRBuilderBase &Builder) {
    const MemoryObject &Object = Objects[C.Object];
    const DataLayout &Layout = Code.Body->getDataLayout();
    if (C.Part)
      return Builder.getInt64(C.Part->End - C.Part->Begin);
    if (Object.is(ObjectKind::Elements))
      return Values.bytesIn(Values.leafOf(C.Object), Builder);
    if (const auto *Local = dyn_cast<AllocaInst>(Object.Base))
      return Builder.getInt64(bytesOf(*Local));
    return Builder.getInt64(Layout.getTypeAllocSize(cast<GlobalVariable>(Object.Base)->getValueType()));
  }

  uint32_t leafOf(const Candidate &C) {
    if (C.Part)
      return C.Part->Leaf;
    return Objects[C.Object].is(ObjectKind::Elements) ? Values.leafOf(C.Object) : abi::none;
  }

  /// Returns false if the access may also reach a variable of a caller.
  bool findCandidates(const TracedAccess &Traced, SmallVectorImpl<Candidate> &Candidates) {
    bool Complete = true;
    for (const Pointee &Target : Traced.Targets) {
      const MemoryObject &Object = Objects[Target.Object];
      const Candidate C{.Object = Target.Object, .Part = Parts.around(Traced.Use, Target), .View = Target.View};
      if (Callers.isElsewhere(Traced.Use, Target))
        Complete = false;
      else if (isArena(C) && any_of(Candidates, std::bind_front(&BoundsChecker::isArena, this)))
        continue; // One check serves all blocks.
      else if (!Object.is(ObjectKind::Null) && !Object.is(ObjectKind::Function) &&
               (C.Part || !Object.is(ObjectKind::Host)) && !is_contained(Candidates, C))
        Candidates.push_back(C);
    }
    return Complete;
  }

  /// If the index has claimed a part of the array, the access must lie inside that part.
  Value *isInside(const Access &Use, const Candidate &C, Value *Start, Value *Size, IRBuilderBase &Builder) {
    Function &F = *Use.instruction().getFunction();
    Value *Limit = nullptr;
    if (const auto Found = Claims.find(C.Object); Found != Claims.end()) {
      const auto [Begin, Bytes, Slot] = Found->second;
      const auto Fetch = [&](Value *InBody, unsigned From) {
        return &F == Code.Body ? InBody
                               : createMarker(Builder, Marker::Kept, Builder.getInt64Ty(), Builder.getInt32(From));
      };
      Start = Builder.CreateSub(Start, Fetch(Begin, Slot));
      Limit = Fetch(Bytes, Slot + 1);
    } else if (isPointed(C)) {
      Start = fromArrayStart(C, Start, Builder);
      Limit = sizeOf(C, Builder);
    } else if (Value *Number =
                   Objects[C.Object].is(ObjectKind::Elements) ? elementNumber(Use, C.Object, Builder) : nullptr) {
      return Builder.CreateICmpULT(Number, Values.countOf(leafOf(C), F));
    } else {
      Limit = sizeOf(C, Builder);
    }
    return liesWithin(Start, Size, Limit, Builder);
  }

  /// Emits the `Access` marker, from which the summary is made. An access is exempt from the race proof if it goes
  /// through `ferry::unchecked`, or if it is held to a claim.
  void announce(const TracedAccess &Traced, const Candidate &C, Value *Start, Value *Size, Value *Happens) {
    const uint32_t Leaf = leafOf(C);
    Instruction &I = Traced.Use.instruction();
    const bool IsClaimed = Claims.contains(C.Object);
    const bool IsExempt = IsClaimed || all_of(Traced.Targets, [&](const Pointee &Target) {
                            return Target.Object != C.Object || Target.IsUnchecked;
                          });
    // The claim itself already shows where its accesses may fall. Its writes are listed only if they may show that an
    // array is overwritten whole, so that it need not be copied in.
    if (Leaf == abi::none || (IsClaimed && (I.getFunction() != Code.Body || Values.leaf(Leaf).read)))
      return;
    IRBuilder<> Builder(&I);
    const auto Announce = [&](abi::AccessKind Kind) {
      createMarker(Builder, Marker::Access, Builder.getVoidTy(),
                   {Builder.getInt32(Leaf), Builder.getInt32(static_cast<uint32_t>(Kind)), Start, Size, Happens});
    };
    using enum abi::AccessKind;
    const bool Claiming = Traced.isClaim() && Traced.Targets.size() == 1 && !C.Part && !Objects[C.Object].isLevel() &&
                          Values.leaf(Leaf).written;
    if (Claiming ? Values.leaf(Leaf).read : IsExempt && Traced.Use.Reads)
      Announce(exempt_read);
    if (Claiming) {
      Announce(claim);
      Claims[C.Object] = {.Begin = Start, .Size = Size, .FirstSlot = NextSlot};
      for (Value *Word : {Start, Size})
        createMarker(Builder, Marker::Keep, Builder.getVoidTy(), {Builder.getInt32(NextSlot++), Word});
    } else if (Traced.Use.Writes && (IsExempt || I.isAtomic())) {
      Announce(IsExempt ? exempt_write : atomic_write);
    } else if (Traced.Use.Writes) {
      Announce(I.hasMetadata(KeptMetadata) ? kept : write);
    } else if (!IsExempt) {
      Announce(I.isAtomic() ? atomic_read : read);
    }
  }

  const KernelSignature &Signature;
  const KernelCode &Code;
  const MemoryObjects &Objects;
  const Slices &Parts;
  CallerLocals &Callers;
  LaunchValues &Values;
  RowPointers &Rows;
  ArenaPointers &Arena;
  DenseMap<unsigned, Claim> Claims;
  DenseMap<const MemoryObject *, Value *> Names;
  unsigned NextSlot;
};

} // namespace

void addBoundsChecks(const KernelSignature &Signature, const KernelCode &Code, const MemoryObjects &Objects,
                     ArrayRef<TracedAccess> Accesses, const Slices &Parts, CallerLocals &Callers, LaunchValues &Values,
                     RowPointers &Rows, ArenaPointers &Arena) {
  BoundsChecker Checker(Signature, Code, Objects, Parts, Callers, Values, Rows, Arena);
  for (const TracedAccess &Traced : Accesses)
    Checker.checkExistence(Traced);
  // Claims come first, since the other accesses to their arrays are checked against them.
  for (const bool OfClaims : {true, false})
    for (const TracedAccess &Traced : Accesses)
      if (!Traced.IsLaunchValue && Traced.isClaim() == OfClaims)
        Checker.check(Traced);
  Callers.finish();
  for (const TracedAccess &Traced : Accesses)
    if (Traced.isClaim())
      Traced.Use.instruction().eraseFromParent();
}

} // namespace ferry
