#include "Writes/Rows.h"

#include "Memory/Offsets.h"
#include "Writes/Collisions.h"
#include "Writes/Terms.h"
#include "Writes/Values.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace ferry {
namespace {

/// An access whose offset is a ticket times a stride, plus a base that is the same for all, plus a little.
struct SlotUse {
  Announcement Access;
  AtomicRMWInst *Counter;
  Term Ticket;
  SmallVector<Term, 2> Base;
  int64_t Slots; ///< Whole slots in the offset's constant, as for `list[++count]`.
};

std::optional<SlotUse> slotUsedBy(Announcement Access, TermFinder &Finder) {
  const TermSum Sum = Finder.termsOf(Access.offset());
  const auto *Ticket = find_if(Sum.Irregular, [](const Term &T) { return isa<AtomicRMWInst>(T.Of.Number); });
  auto *Counter = Ticket != Sum.Irregular.end() ? cast<AtomicRMWInst>(Ticket->Of.Number) : nullptr;
  if (!Counter || Counter->getOperation() != AtomicRMWInst::Add || !isUniform(Counter->getPointerOperand()) ||
      Ticket->Scale <= 0 || Sum.IsAmbiguous || !isa<Constant>(Access.happens()) ||
      !is_contained({abi::AccessKind::read, abi::AccessKind::write}, Access.kind()))
    return std::nullopt;
  const auto *Amount = dyn_cast<ConstantInt>(Counter->getValOperand());
  if (Amount && Amount->getSExtValue() <= 0)
    return std::nullopt;
  const bool TakesOne = Amount && Amount->isOne() && Ticket->Factors.empty();
  return SlotUse{Access, Counter, *Ticket, Sum.Uniform, TakesOne ? divideFloorSigned(Sum.Constant, Ticket->Scale) : 0};
}

/// Returns nothing unless every access to the leaf uses a slot.
SmallVector<SlotUse> slotsUsedIn(Function &Body, uint32_t Leaf, TermFinder &Finder) {
  SmallVector<SlotUse> Uses;
  for (const Announcement Access : announcementsIn(Body)) {
    if (Access.leaf() != Leaf)
      continue;
    const std::optional<SlotUse> Use = slotUsedBy(Access, Finder);
    if (!Use)
      return {};
    Uses.push_back(*Use);
  }
  return Uses;
}

/// Makes it a fault for a step of a counter to be negative, or to wrap.
void checkStep(AtomicRMWInst &Counter, bool IsSigned) {
  Instruction *Next = Counter.getNextNode();
  IRBuilder<> Builder(Next);
  Builder.SetCurrentDebugLocation(Counter.getDebugLoc());
  Value *After = Builder.CreateAdd(&Counter, Counter.getValOperand());
  Value *Falls = Builder.CreateICmp(IsSigned ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT, After, &Counter);
  Fault{.Kind = abi::FaultKind::counter}.createIf(Builder.CreateOr(Falls, Builder.CreateIsNeg(Counter.getValOperand())),
                                                  Next);
}

/// Gives a counter's step that operation, unless it has one already.
bool claimStep(AtomicRMWInst &Step, Kernel &K, uint32_t Operation) {
  const std::optional<Announcement> Marker = Announcement::of(Step, K.Arguments);
  if (!Marker || Marker->operation() != 0)
    return false;
  Marker->setKind(abi::AccessKind::update, Operation);
  return true;
}

uint32_t unusedOperation(Function &Body) {
  uint32_t Last = 0;
  for (const Announcement Some : announcementsIn(Body))
    Last = std::max(Last, Some.operation());
  return Last + 1;
}

} // namespace

Value *checkInside(Announcement Access, Value *Start, Value *Length) {
  IRBuilder<> Builder(Access.Call);
  Value *Rest = createMarker(Builder, Marker::Opaque, Start->getType(), Builder.CreateSub(Access.offset(), Start));
  Value *Fits = Builder.CreateAnd(liesWithin(Rest, Access.size(), Length, Builder), Builder.CreateIsNotNeg(Length));
  Fault{.Kind = abi::FaultKind::row, .First = Rest, .Second = Length, .Leaf = Access.leaf()}.createIf(
      Builder.CreateNot(Fits), Access.Call);
  return Rest;
}

std::vector<WriteReport> confineToSlots(Kernel &K, ArrayRef<prover::Collision> Collisions, const SourceFiles &Files) {
  Function &Body = *K.Code.Body;
  std::vector<WriteReport> Reports;
  for (const uint32_t Leaf : leavesOf(K, Collisions)) {
    TermFinder Finder(K.Arguments);
    const SmallVector<SlotUse> Uses = slotsUsedIn(Body, Leaf, Finder);
    const auto IsCounter = [&](const AtomicRMWInst &Step) {
      return isSameValue(Step.getOperand(0), Uses[0].Counter->getOperand(0), K.Arguments) &&
             Step.getType() == Uses[0].Counter->getType() && Step.getOperation() == AtomicRMWInst::Add;
    };
    if (Uses.empty() || !all_of(Uses, [&](const SlotUse &Use) {
          return IsCounter(*Use.Counter) && Finder.areSame(Use.Ticket, Uses[0].Ticket, /*ButForTheNumber=*/true) &&
                 Finder.areSame(Use.Base, Uses[0].Base) && Use.Slots == Uses[0].Slots &&
                 Announcement::of(*Use.Counter, K.Arguments);
        }))
      continue;

    // Any other use of the counter now collides with its steps.
    const uint32_t OfSlots = unusedOperation(Body);
    for (Instruction *I : K.Code.instructions())
      if (auto *Step = dyn_cast<AtomicRMWInst>(I); Step && IsCounter(*Step) && claimStep(*Step, K, OfSlots + 1))
        checkStep(*Step, Uses[0].Ticket.Of.IsSigned);
    for (const SlotUse &Use : Uses) {
      IRBuilder<> Builder(Use.Access.Call);
      Value *Start = Builder.CreateAdd(Use.Ticket.value(Builder), Builder.getInt64(Use.Slots * Use.Ticket.Scale));
      for (const Term &Part : Use.Base)
        Start = Builder.CreateAdd(Start, Part.value(Builder));
      Value *Amount = Builder.CreateZExt(Use.Counter->getValOperand(), Builder.getInt64Ty());
      checkInside(Use.Access, Start, Builder.CreateMul(Use.Ticket.stride(Builder), Amount));
      Use.Access.setKind(abi::AccessKind::update, OfSlots);
    }
    Reports.push_back({.Became = Remark::Kind::Slot, .Leaf = Leaf, .Where = Files.chainOf(*Uses[0].Access.Call)});
  }
  return Reports;
}

std::vector<WriteReport> confineToRows(Kernel &K, const SummarySources &Sources, ArrayRef<prover::Collision> Collisions,
                                       const std::vector<bool> &HasOtherWay, const SourceFiles &Files) {
  SetVector<uint32_t> Colliding;
  for (const auto &[First, Second] : Collisions)
    Colliding.insert_range(std::array{First, Second});
  std::vector<WriteReport> Reports;
  for (const uint32_t Number : Colliding) {
    const Announcement Access{cast<CallInst>(Sources.Accesses[Number].I)};
    const auto *Size = dyn_cast<ConstantInt>(Access.size());
    if (Access.Call->getFunction() != K.Code.Body || !Size || !isa<Constant>(Access.happens()) ||
        is_exempt(Access.kind()) || !(Sources.Accesses[Number].DependsOnData || Sources.Accesses[Number].IsInOpenLoop))
      continue;
    TermSum Sum = TermFinder(K.Arguments).termsOf(Access.offset());
    int64_t Step = INT64_MAX; // By which the address moves within its row.
    for (const Term &T : Sum.Irregular)
      Step = std::min(Step, T.Scale);
    erase_if(Sum.Regular, [&](const Term &T) { return T.Factors.empty() && T.Scale <= Step; });
    // A number that all indices share may as well say where the rows start as pick a place in each.
    const bool IsDoubtful =
        Sum.Constant >= Step || any_of(Sum.Irregular, [](const Term &T) { return isUniformButForLoads(T.Of.Number); });
    if (Sum.IsAmbiguous || Sum.Regular.empty() || !Sum.Uniform.empty() || Step <= 0 ||
        (HasOtherWay[Number] && IsDoubtful) || any_of(Sum.Regular, [](const Term &T) { return T.Scale < 0; }))
      continue;

    IRBuilder<> Builder(Access.Call);
    Value *Start = Builder.getInt64(0);
    Value *Length = nullptr;
    for (const Term &T : Sum.Regular) {
      Start = Builder.CreateAdd(T.value(Builder), Start);
      Length = Length ? Builder.CreateBinaryIntrinsic(Intrinsic::smin, Length, T.stride(Builder)) : T.stride(Builder);
    }
    Value *Rest = checkInside(Access, Start, Length);
    Access.offset() = IRBuilder<>(Access.Call).CreateAdd(Start, Rest);
    if (writes(Access.kind()))
      Reports.push_back({.Became = Remark::Kind::Row, .Leaf = Access.leaf(), .Where = Files.chainOf(*Access.Call)});
  }
  return Reports;
}

} // namespace ferry
