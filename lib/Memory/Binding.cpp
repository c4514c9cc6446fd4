#include "Memory/Binding.h"

#include "Kernel/Markers.h"
#include "Memory/CallerLocals.h"
#include "Memory/Offsets.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace ferry {
namespace {

using ObjectKind = MemoryObject::Kind;
using TypeKind = TypeLayout::Kind;
using abi::ValueKind;

/// One piece of memory that an access may fall into.
struct Candidate {
  unsigned Object;
  const Window *Part; ///< For a host object.

  bool operator==(const Candidate &) const = default;
};

/// A comparison or subtraction of two pointers into one object.
struct Comparison {
  Instruction *I;
  unsigned Object;
};

/// The same, of two that may lie in different objects of the host. Their distance there is not that on the device.
struct Crossing {
  Instruction *I;
  std::array<SmallVector<unsigned, 2>, 2> Objects;
  std::array<bool, 2> IsAlone = {true, true}; ///< It can point into nothing but one object.
};

/// The bytes of a leaf that the current index has claimed.
struct Claimed {
  Value *Begin, *Size;
  unsigned FirstSlot; ///< Where recursive functions find the two.
};

bool isClaim(const Reach &R) { return isMarker(&R.Use.instruction(), Marker::Claim); }

class Binder {
public:
  Binder(Kernel &K, PointsTo &Pointers, Footprint &Uses)
      : K(K), Pointers(Pointers), Uses(Uses), Callers(K, Pointers, Uses.reaches()),
        Offset([this](unsigned Object, Function &F) { return startOf(Object, F); }) {}

  void run() {
    findComparisons();
    SmallVector<std::pair<Instruction *, PointsTo::Set>> BaseSteps;
    for (Instruction *I : K.instructions())
      if (isMarker(I, Marker::VirtualBase))
        BaseSteps.emplace_back(I, Pointers.targets(I->getOperand(0)));
    K.HasUncheckedAccess =
        any_of(K.instructions(), [](const Instruction *I) { return isMarker(I, Marker::Unchecked); });
    for (Instruction *I : K.instructions())
      if (isMarker(I, Marker::Unchecked))
        I->replaceAllUsesWith(I->getOperand(0));
      else if (isMarker(I, Marker::End))
        I->replaceAllUsesWith(
            launchValue({.kind = ValueKind::end, .source = static_cast<uint32_t>(constantArgument(I, 0))}, I->getType(),
                        *I->getFunction()));
    for (Function *F : {K.Thread, K.Body})
      F->getArg(0)->replaceAllUsesWith(startOf(PointsTo::Root, *F));

    // Offsets are worked out on the finished pointers, so a choice among loads gets its conditions afterwards.
    for (const Reach &R : Uses.reaches())
      if (R.IsLaunchValue)
        replaceLoad(R);
    for (const auto &[Step, Objects] : BaseSteps)
      replaceBaseStep(*Step, Objects);
    for (const auto &[Condition, Pointer, Target] : Choices) {
      Value *Distance = Offset.from(Target.Object, *Pointer, *Condition->getFunction());
      Condition->replaceAllUsesWith(
          IRBuilder<>(Condition).CreateICmpEQ(Distance, fromEntrance(Target.Object, Target.Offset.value_or(0))));
      Condition->eraseFromParent();
    }
    for (const Comparison &C : Comparisons)
      compareOffsets(C);
    for (const Crossing &C : Crossings)
      compareOnHost(C);
    for (const bool OfClaims : {true, false})
      for (const Reach &R : Uses.reaches())
        if (!R.IsLaunchValue && isClaim(R) == OfClaims)
          bindAccess(R);
    Callers.finish();
    for (const Reach &R : Uses.reaches())
      if (R.IsLaunchValue || isClaim(R))
        R.Use.instruction().eraseFromParent();
    for (Instruction *Step : make_first_range(BaseSteps))
      Step->eraseFromParent();
  }

private:
  Value *marker(Marker Which, unsigned Number, Type *Result, Function &F) {
    Value *&Call = Markers[{&F, Result, (2 * Number) + (Which == Marker::InBlock)}];
    if (!Call) {
      IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
      Builder.SetCurrentDebugLocation({});
      Call = createMarker(Builder, Which, Result, Builder.getInt32(Number));
    }
    return Call;
  }

  Value *launchValue(const abi::Value &Record, Type *Result, Function &F) {
    return marker(Marker::Value, K.addValue(Record), Result, F);
  }

  Value *countOf(uint32_t Leaf, Function &F) {
    return launchValue({.kind = ValueKind::count, .source = Leaf}, Type::getInt64Ty(F.getContext()), F);
  }

  Value *bytesOf(uint32_t Leaf, IRBuilderBase &Builder) {
    return Builder.CreateMul(countOf(Leaf, *Builder.GetInsertBlock()->getParent()),
                             Builder.getInt64(K.Plan.leaves[Leaf].element_size), "", /*HasNUW=*/true, /*HasNSW=*/true);
  }

  Value *startOf(unsigned Object, Function &F) {
    if (Value *Base = Pointers.object(Object).Base)
      return Base;
    return launchValue(Uses.baseOf(Object), PointerType::getUnqual(F.getContext()), F);
  }

  /// Offsets count from there, since that is the address that the kernel has.
  [[nodiscard]] Constant *fromEntrance(unsigned Object, uint64_t Byte) const {
    return ConstantInt::get(Type::getInt64Ty(K.Body->getContext()), Byte - Pointers.object(Object).entrance());
  }

  Value *readHost(const Pointee &Target, LoadInst &Load) {
    Function &F = *Load.getFunction();
    IRBuilder<> Builder(&Load);
    const auto Begin = static_cast<uint64_t>(Target.Offset.value_or(0));
    const Atom *Member = Pointers.object(Target.Object).Type->atomAt(Begin);
    if (!Member || !Member->Type->isAddress())
      return launchValue(Uses.bytesOf(Target.Object, Begin, Begin + F.getDataLayout().getTypeStoreSize(Load.getType())),
                         Load.getType(), F);

    Value *Address = startOf(Pointers.child(Target.Object, *Member), F);
    abi::Value Record = Uses.translationOf(Target.Object, *Member);
    if (Member->Type->is(TypeKind::EndPointer)) {
      Address = Builder.CreatePtrAdd(Address, bytesOf(Record.source, Builder));
    } else if (Member->Type->is(TypeKind::ElementPointer)) {
      Record.kind = ValueKind::distance;
      Address = Builder.CreatePtrAdd(Address, launchValue(Record, Builder.getInt64Ty(), F));
    }
    return Builder.CreateBitOrPointerCast(Address, Load.getType());
  }

  /// Replaces an instruction by a choice of results, according to where its first operand points.
  void replaceByTarget(Instruction &I, ArrayRef<Pointee> Targets, function_ref<Value *(const Pointee &)> ResultFor) {
    Value *Result = Targets.empty() ? Constant::getNullValue(I.getType()) : ResultFor(Targets.front());
    for (const Pointee &Target : drop_begin(Targets, !Targets.empty())) {
      Value *Other = ResultFor(Target);
      // Not a constant, since the offsets of a later choice copy it.
      auto *Condition = new FreezeInst(PoisonValue::get(Type::getInt1Ty(I.getContext())), "", I.getIterator());
      Choices.emplace_back(Condition, &I.getOperandUse(0), Target);
      Result = SelectInst::Create(Condition, Other, Result, "", I.getIterator());
    }
    I.replaceAllUsesWith(Result);
  }

  void replaceLoad(const Reach &R) {
    auto &Load = cast<LoadInst>(R.Use.instruction());
    replaceByTarget(Load, R.Targets, [&](const Pointee &Target) { return readHost(Target, Load); });
  }

  void replaceBaseStep(Instruction &Step, PointsTo::Set Objects) {
    const auto BaseOf = [&](const Pointee &Object) {
      return Pointers.virtualBase(Object, static_cast<int64_t>(constantArgument(&Step, 1)));
    };
    erase_if(Objects, [&](const Pointee &Object) { return Object.PastEnd || !BaseOf(Object); });
    replaceByTarget(Step, Objects,
                    [&](const Pointee &Object) { return startOf(BaseOf(Object).value_or(0), *Step.getFunction()); });
  }

  static std::array<Value *, 2> comparedPointers(Instruction &I) {
    using namespace PatternMatch;
    Value *Left = nullptr;
    Value *Right = nullptr;
    if (match(&I, m_Sub(m_PtrToInt(m_Value(Left)), m_PtrToInt(m_Value(Right)))) ||
        (match(&I, m_ICmp(m_Value(Left), m_Value(Right))) && Left->getType()->isPointerTy()))
      return {Left, Right};
    return {};
  }

  void addCrossing(Instruction &I, const PointsTo::Set &First, const PointsTo::Set &Second) {
    Crossing C{.I = &I};
    std::array<bool, 2> MayBeTable{};
    std::array<bool, 2> IsTable{};
    for (const auto &[Side, Targets] : enumerate(std::array{&First, &Second}))
      for (const Pointee &Target : *Targets) {
        const MemoryObject &Object = Pointers.object(Target.Object);
        if (Object.isVirtualBase())
          return; // No host object holds its address, but the launch value that stands for that compares as it would.
        C.IsAlone[Side] &= Target.Object == Targets->front().Object;
        IsTable[Side] |= Object.is(ObjectKind::Constant);
        MayBeTable[Side] |= Object.Type && Object.IsConst && !Object.ByValue;
        if (Object.Via && !is_contained(C.Objects[Side], Target.Object))
          C.Objects[Side].push_back(Target.Object);
      }
    // The device has a copy of a constant, and does not know where the host's is.
    if ((IsTable[0] && MayBeTable[1] && !IsTable[1]) || (IsTable[1] && MayBeTable[0] && !IsTable[0]))
      K.report(Problem::ComparedWithConstant, I);
    // Two pointers into the same choice of arrays are the ends of one range.
    else if (!C.Objects[0].empty() && !C.Objects[1].empty() && !std::ranges::is_permutation(C.Objects[0], C.Objects[1]))
      Crossings.push_back(std::move(C));
  }

  void findComparisons() {
    for (Instruction *I : K.instructions()) {
      const auto [Left, Right] = comparedPointers(*I);
      if (!Left || (!isa<ICmpInst>(I) && !I->getType()->isIntegerTy(64)))
        continue;
      const PointsTo::Set First = Pointers.targets(Left);
      const PointsTo::Set Second = Pointers.targets(Right);
      if (First.empty() || Second.empty())
        continue;
      const unsigned Object = First.front().Object;
      if ((Pointers.object(Object).Type || Callers.isOwn(Pointers.object(Object).Base, *I->getFunction())) &&
          all_of(concat<const Pointee>(First, Second), [&](const Pointee &P) { return P.Object == Object; }))
        Comparisons.push_back({.I = I, .Object = Object});
      else
        addCrossing(*I, First, Second);
    }
  }

  /// The pointer that the host's reference or container holds, as a number.
  Value *startOnHost(unsigned Number, Function &F) {
    const MemoryObject &Object = Pointers.object(Number);
    const Atom *Address = Object.Via;
    for (const Atom &Member : Pointers.object(Object.Parent).Type->atoms())
      if (Object.is(ObjectKind::Elements) && Member.Type->is(TypeKind::DataPointer) &&
          Member.ContainerOffset == Object.Via->ContainerOffset)
        Address = &Member;
    abi::Value Record = Uses.bytesOf(Object.Parent, Address->Offset, Address->end());
    Record.name.path += ".data()"; // Apart from a copy of the same bytes, in which addresses are the device's.
    return launchValue(Record, Type::getInt64Ty(F.getContext()), F);
  }

  /// `Likely` are the objects to prefer where one ends and another begins.
  Value *addressOnHost(Value *Pointer, SmallVector<unsigned, 2> Objects, ArrayRef<unsigned> Likely, bool IsAlone,
                       IRBuilderBase &Builder) {
    Function &F = *Builder.GetInsertBlock()->getParent();
    std::ranges::partition(Objects, [&](unsigned Object) { return !is_contained(Likely, Object); });
    Value *Address = Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty());
    for (const unsigned Object : Objects) {
      Value *Distance = Offset.from(Object, Pointer, F);
      Value *Size = Pointers.object(Object).is(ObjectKind::Elements)
                        ? bytesOf(Uses.leafOf(Object), Builder)
                        : Builder.getInt64(Pointers.object(Object).Type->Size);
      Value *OnHost = Builder.CreateAdd(startOnHost(Object, F), Distance);
      Value *IsWithin = Builder.CreateICmpULE(Builder.CreateSub(Distance, fromEntrance(Object, 0)), Size);
      Address = IsAlone ? OnHost : Builder.CreateSelect(IsWithin, OnHost, Address);
    }
    return Address;
  }

  void compareOnHost(const Crossing &C) {
    std::array<Value *, 2> Sides = comparedPointers(*C.I);
    if (!Sides[0])
      return;
    IRBuilder<> Builder(C.I);
    for (unsigned Side = 0; Side < 2; ++Side)
      Sides[Side] = addressOnHost(Sides[Side], C.Objects[Side], C.Objects[1 - Side], C.IsAlone[Side], Builder);
    replaceComparison(*C.I, Sides[0], Sides[1]);
  }

  static void replaceComparison(Instruction &I, Value *First, Value *Second) {
    IRBuilder<> Builder(&I);
    const auto *Compare = dyn_cast<ICmpInst>(&I);
    I.replaceAllUsesWith(Compare ? Builder.CreateICmp(Compare->getSignedPredicate(), First, Second)
                                 : Builder.CreateSub(First, Second));
  }

  void compareOffsets(const Comparison &C) {
    const auto [Left, Right] = comparedPointers(*C.I);
    if (!Left)
      return;
    Value *First = Offset.from(C.Object, Left, *C.I->getFunction());
    Value *Second = Offset.from(C.Object, Right, *C.I->getFunction());
    replaceComparison(*C.I, First, Second);
  }

  /// For an access within one element, the element's number: checking that also catches a byte offset that wraps.
  Value *elementNumber(const Access &Use, unsigned Elements, IRBuilderBase &Builder) {
    const DataLayout &Layout = Use.instruction().getDataLayout();
    SmallMapVector<Value *, APInt, 4> Terms;
    APInt Bytes(64, 0);
    Value *Pointer = *Use.Pointer;
    for (; isa<GEPOperator>(Pointer); Pointer = cast<GEPOperator>(Pointer)->getPointerOperand())
      if (Pointer->getType() != Builder.getPtrTy() ||
          !cast<GEPOperator>(Pointer)->collectOffset(Layout, 64, Terms, Bytes))
        return nullptr;

    const auto Stride = static_cast<int64_t>(Pointers.object(Elements).Type->Element->Size);
    const std::optional<uint64_t> Size = Use.constantSize();
    if (Pointer != startOf(Elements, *Use.instruction().getFunction()) || !Size ||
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
    const MemoryObject &Object = Pointers.object(C.Object);
    const DataLayout &Layout = K.Body->getDataLayout();
    if (C.Part)
      return Builder.getInt64(C.Part->End - C.Part->Begin);
    if (Object.is(ObjectKind::Elements))
      return bytesOf(Uses.leafOf(C.Object), Builder);
    if (const auto *Local = dyn_cast<AllocaInst>(Object.Base))
      return Builder.getInt64(ferry::bytesOf(*Local));
    return Builder.getInt64(Layout.getTypeAllocSize(cast<GlobalVariable>(Object.Base)->getValueType()));
  }

  uint32_t leafOf(const Candidate &C) {
    if (C.Part)
      return C.Part->Leaf;
    return Pointers.object(C.Object).is(ObjectKind::Elements) ? Uses.leafOf(C.Object) : abi::none;
  }

  Value *startOfWindow(const Window &W, const Access &Use) {
    Function &F = *Use.instruction().getFunction();
    Type *Pointer = PointerType::getUnqual(F.getContext());
    if (W.Leaf != abi::none)
      return launchValue({.kind = ValueKind::address, .source = W.Leaf}, Pointer, F);

    const Align BlockAlignment(sizeof(uint64_t));
    if (auto *Load = dyn_cast<LoadInst>(&Use.instruction()))
      Load->setAlignment(std::min(Load->getAlign(), BlockAlignment));
    else if (auto *Copy = dyn_cast<MemTransferInst>(&Use.instruction()))
      Copy->setSourceAlignment(std::min(Copy->getSourceAlign().valueOrOne(), BlockAlignment));
    return marker(Marker::InBlock, Uses.copyOf(W), Pointer, F);
  }

  /// Returns false if the access may also reach a variable of a caller.
  bool findCandidates(const Reach &R, SmallVectorImpl<Candidate> &Candidates) {
    bool Complete = true;
    for (const Pointee &Target : R.Targets) {
      const MemoryObject &Object = Pointers.object(Target.Object);
      const Candidate C{.Object = Target.Object, .Part = Uses.windowOf(R.Use, Target)};
      if (Callers.isElsewhere(R.Use, Target))
        Complete = false;
      else if (!Object.is(ObjectKind::Null) && (C.Part || !Object.is(ObjectKind::Host)) && !is_contained(Candidates, C))
        Candidates.push_back(C);
    }
    return Complete;
  }

  Value *isInside(const Access &Use, const Candidate &C, Value *Start, Value *Size, IRBuilderBase &Builder) {
    Function &F = *Use.instruction().getFunction();
    Value *Limit = nullptr;
    if (const auto Found = Claims.find(C.Object); Found != Claims.end()) {
      const auto [Begin, Bytes, Slot] = Found->second;
      const auto Fetch = [&](Value *InBody, unsigned From) {
        return &F == K.Body ? InBody
                            : createMarker(Builder, Marker::Kept, Builder.getInt64Ty(), Builder.getInt32(From));
      };
      Start = Builder.CreateSub(Start, Fetch(Begin, Slot));
      Limit = Fetch(Bytes, Slot + 1);
    } else if (Value *Number = Pointers.object(C.Object).is(ObjectKind::Elements)
                                   ? elementNumber(Use, C.Object, Builder)
                                   : nullptr) {
      return Builder.CreateICmpULT(Number, countOf(leafOf(C), F));
    } else {
      Limit = sizeOf(C, Builder);
    }
    return liesWithin(Start, Size, Limit, Builder);
  }

  /// Tells the summary of an access. The user or a claim may have taken it out of the race proof.
  void announce(const Reach &R, const Candidate &C, Value *Start, Value *Size, Value *Happens) {
    const uint32_t Leaf = leafOf(C);
    Instruction &I = R.Use.instruction();
    const bool IsClaimed = Claims.contains(C.Object);
    const bool IsExempt = IsClaimed || all_of(R.Targets, [&](const Pointee &Target) {
                            return Target.Object != C.Object || Target.IsUnchecked;
                          });
    if (Leaf == abi::none || (IsExempt && !R.Use.Writes))
      return;
    // A claim shows where its writes may fall. They add only that an array which nothing reads is overwritten.
    if (IsClaimed && (I.getFunction() != K.Body || K.Plan.leaves[Leaf].read))
      return;
    IRBuilder<> Builder(&I);
    using enum abi::AccessKind;
    abi::AccessKind Kind = R.Use.Writes ? write : read;
    if (I.isAtomic())
      Kind = R.Use.Writes ? atomic_write : atomic_read;
    if (IsExempt)
      Kind = exempt_write;
    if (isClaim(R) && R.Targets.size() == 1 && !C.Part && K.Plan.leaves[Leaf].written) {
      Kind = claim;
      Claims[C.Object] = {.Begin = Start, .Size = Size, .FirstSlot = K.KeptWords};
      for (Value *Word : {Start, Size})
        createMarker(Builder, Marker::Keep, Builder.getVoidTy(), {Builder.getInt32(K.KeptWords++), Word});
    }
    createMarker(Builder, Marker::Access, Builder.getVoidTy(),
                 {Builder.getInt32(Leaf), Builder.getInt32(static_cast<uint32_t>(Kind)), Start, Size, Happens});
  }

  void bindAccess(const Reach &R) {
    Instruction &I = R.Use.instruction();
    SmallVector<Candidate, 2> Candidates;
    const bool IsComplete = findCandidates(R, Candidates);
    IRBuilder<InstSimplifyFolder> Builder(I.getContext(), InstSimplifyFolder(I.getDataLayout()));
    Builder.SetInsertPoint(&I);
    Value *Size = Builder.CreateZExt(R.Use.Size, Builder.getInt64Ty());
    Value *Original = *R.Use.Pointer;
    const bool AllTranslated = IsComplete && all_of(Candidates, [](const Candidate &C) { return C.Part; });
    const bool IsSingle = IsComplete && Candidates.size() == 1;

    Value *Address = AllTranslated ? nullptr : Original;
    Value *Inside = IsComplete ? Builder.getFalse() : Callers.isInside(R, Size, Builder);
    SmallVector<std::pair<Value *, Value *>, 2> Placings;
    for (const Candidate &C : Candidates) {
      Value *Start = Builder.CreateSub(Offset.from(C.Object, Original, *I.getFunction()),
                                       fromEntrance(C.Object, C.Part ? C.Part->Begin : 0));
      Value *Hit = isInside(R.Use, C, Start, Size, Builder);
      Placings.emplace_back(Start, IsSingle ? Builder.getTrue() : Hit);
      Inside = Builder.CreateOr(Inside, Hit);
      if (C.Part) {
        Value *Translated = Builder.CreatePtrAdd(startOfWindow(*C.Part, R.Use), Start);
        Address = Address ? Builder.CreateSelect(Hit, Translated, Address) : Translated;
      }
    }
    if (Address)
      R.Use.Pointer->set(Address);
    Fault{.Kind = abi::FaultKind::address, .Leaf = IsSingle ? leafOf(Candidates.front()) : abi::none}.createIf(
        Builder.CreateNot(Builder.CreateOr(Inside, Builder.CreateIsNull(Size))), &I);
    for (const auto &[C, Placing] : zip(Candidates, Placings))
      announce(R, C, Placing.first, Size, Placing.second);
  }

  Kernel &K;
  PointsTo &Pointers;
  Footprint &Uses;
  CallerLocals Callers;
  Offsets Offset;
  std::vector<Comparison> Comparisons;
  std::vector<Crossing> Crossings;
  DenseMap<unsigned, Claimed> Claims;
  DenseMap<std::tuple<Function *, Type *, unsigned>, Value *> Markers;
  std::vector<std::tuple<Instruction *, const Use *, Pointee>> Choices;
};

} // namespace

void bindArguments(Kernel &K, PointsTo &Pointers, Footprint &Uses) { Binder(K, Pointers, Uses).run(); }

} // namespace ferry
