#include "Writes/ListedRows.h"

#include "Memory/Offsets.h"
#include "Writes/Rows.h"
#include "Writes/Terms.h"
#include "Writes/Values.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace ferry {
namespace {

/// A term of an offset that is an entry of a list which the kernel only reads.
struct RowStart {
  Term Whole;
  LoadInst *Entry;
  Announcement Read;
};

/// Adds the entries from which an offset starts out, unless it starts before them or something else shifts it.
void addRowStarts(Value *Offset, const KernelArguments &Arguments, SmallVectorImpl<RowStart> &Starts) {
  SmallVector<std::pair<Term, int64_t>> Open = {{{.Of = {Offset, true}}, 0}};
  SmallPtrSet<const Value *, 16> Seen;
  while (!Open.empty()) {
    const auto [Whole, Shift] = Open.pop_back_val();
    const TermSum Sum = TermFinder(Arguments).termsOf(Whole);
    for (const Term &T : Sum.Irregular) {
      auto *I = cast<Instruction>(T.Of.Number);
      if (T.Scale <= 0 || !Sum.Uniform.empty() || !Sum.Regular.empty() || !Seen.insert(I).second)
        continue;
      if (isa<PHINode, SelectInst, TruncInst>(I))
        for (Value *Arm : drop_begin(I->operand_values(), isa<SelectInst>(I)))
          Open.push_back({{{Arm, T.Of.IsSigned}, T.Scale, T.Factors}, Shift + Sum.Constant});
      else if (const std::optional<Announcement> Read = Announcement::of(*I, Arguments);
               Read && isa<LoadInst>(I) && !Arguments.Leaves[Read->leaf()].written &&
               !Arguments.Leaves[Read->leaf()].is_level() && Shift + Sum.Constant >= 0)
        Starts.push_back({T, cast<LoadInst>(I), *Read});
    }
  }
}

/// Adds an access like `Like`, for the summary.
void announceLike(Announcement Like, abi::AccessKind Kind, ArrayRef<Value *> OffsetSizeAndHappens,
                  IRBuilderBase &Builder) {
  const Announcement Copy{cast<CallInst>(Builder.Insert(Like.Call->clone()))};
  Copy.Call->setDebugLoc(Like.Call->getDebugLoc());
  Copy.setKind(Kind, 0);
  for (const auto &[Number, Operand] : enumerate(OffsetSizeAndHappens))
    Copy.Call->setArgOperand(Like.offset().getOperandNo() + Number, Operand);
}

/// The bytes from one entry of a list to the next, which may be a member of the next struct.
uint64_t stepOfList(const RowStart &Start, const KernelArguments &Arguments) {
  const TermSum Place = TermFinder(Arguments).termsOf(Start.Read.offset());
  const ArrayRef<Term> Subscripts = Place.Regular.empty() ? Place.Irregular : Place.Regular;
  return Subscripts.size() == 1 && Subscripts[0].Factors.empty() && Subscripts[0].Scale != 0
             ? AbsoluteValue(Subscripts[0].Scale)
             : cast<ConstantInt>(Start.Read.size())->getZExtValue();
}

/// Whether the list has an entry at that offset.
Value *isInList(Kernel &K, Announcement Read, Value *Offset, IRBuilderBase &Builder) {
  const abi::Leaf &List = K.Arguments.Leaves[Read.leaf()];
  Value *Bytes = Builder.CreateMul(factOfLaunch(K, abi::ValueKind::count, Read.leaf(), Builder),
                                   Builder.getInt64(List.element_size));
  if (List.is_pointer)
    Offset = Builder.CreateAdd(Offset, factOfLaunch(K, abi::ValueKind::lead, Read.leaf(), Builder));
  return liesWithin(Offset, Read.size(), Bytes, Builder);
}

/// Returns the bytes from a row's start to the next one's. If the list ends or falls there, the row has no end, and so
/// the inspector will find that it collides with any that start later.
Value *lengthOfRow(Kernel &K, const RowStart &Start, Value *First, IRBuilderBase &Builder) {
  const uint64_t Step = stepOfList(Start, K.Arguments);
  Value *HasNext = isInList(K, Start.Read, Builder.CreateAdd(Start.Read.offset(), Builder.getInt64(Step)), Builder);
  // The inspector can repeat a choice of address, but not a branch around the load.
  Value *Onward = Builder.CreateSelect(HasNext, Builder.getInt64(Step), Builder.getInt64(0));
  Value *Address = Builder.CreatePtrAdd(Start.Entry->getPointerOperand(), Onward);
  announceLike(Start.Read, abi::AccessKind::read, Builder.CreateAdd(Start.Read.offset(), Onward), Builder);
  Term Next = Start.Whole;
  Next.Of.Number =
      Builder.CreateAlignedLoad(Start.Entry->getType(), Address, commonAlignment(Start.Entry->getAlign(), Step));
  Value *Length = Builder.CreateSub(Next.value(Builder), First);
  Value *Endless = Builder.getInt64(uint64_t{1} << 56); // No array is that long.
  return Builder.CreateSelect(Builder.CreateAnd(HasNext, Builder.CreateICmpULT(Length, Endless)), Length, Endless);
}

/// Returns the earliest entry from which the accesses start out, in the list that the writes use. One that goes back
/// from the row's end starts out from `start[r + 1]`.
std::optional<RowStart> guessRowStart(ArrayRef<Announcement> Accesses, const KernelArguments &Arguments,
                                      function_ref<bool(const LoadInst *)> IsAtHand) {
  SmallVector<RowStart> OfWrites;
  SmallVector<RowStart> Starts;
  for (const Announcement Access : Accesses)
    addRowStarts(Access.offset(), Arguments, writes(Access.kind()) ? OfWrites : Starts);
  const auto *Written = find_if(OfWrites, [&](const RowStart &Some) { return IsAtHand(Some.Entry); });
  if (Written == OfWrites.end())
    return std::nullopt;
  append_range(Starts, OfWrites);
  const auto Rank = [&](const RowStart &Some) {
    return std::tuple(Some.Read.leaf() != Written->Read.leaf(),
                      TermFinder(Arguments).termsOf(Some.Read.offset()).Constant, !IsAtHand(Some.Entry));
  };
  const RowStart &Best = *std::ranges::min_element(Starts, {}, Rank);
  return IsAtHand(Best.Entry) ? std::optional(Best) : std::nullopt;
}

void confineToListedRow(Kernel &K, uint32_t Leaf, const SmallPtrSetImpl<const Instruction *> &HaveOtherWay) {
  SmallVector<Announcement> Accesses = announcementsIn(*K.Code.Body);
  erase_if(Accesses, [&](Announcement Access) {
    return Access.leaf() != Leaf || HaveOtherWay.contains(Access.Call) || !isa<Constant>(Access.happens()) ||
           !is_contained({abi::AccessKind::read, abi::AccessKind::write}, Access.kind()) || isRegular(Access.offset());
  });
  if (Accesses.empty())
    return;
  const DominatorTree Dominators(*K.Code.Body);
  Instruction *Before = Accesses.front().Call;
  for (const Announcement Access : Accesses)
    Before = Dominators.findNearestCommonDominator(Before, Access.Call);
  const std::optional<RowStart> Start =
      guessRowStart(Accesses, K.Arguments, [&](const LoadInst *Entry) { return Dominators.dominates(Entry, Before); });
  if (!Start)
    return;

  IRBuilder<> Builder(Before);
  Value *First = Start->Whole.value(Builder);
  Value *Length = lengthOfRow(K, *Start, First, Builder);
  const Announcement Write = *find_if(Accesses, [](Announcement Access) { return writes(Access.kind()); });
  announceLike(Write, abi::AccessKind::write, {First, Length, Builder.CreateIsNotNull(Length)}, Builder);
  for (const Announcement Access : Accesses) {
    checkInside(Access, First, Length);
    Access.setKind(writes(Access.kind()) ? abi::AccessKind::exempt_write : abi::AccessKind::exempt_read, 0);
  }
}

} // namespace

void confineToListedRows(Kernel &K, const SummarySources &Sources, ArrayRef<prover::Collision> Collisions,
                         const std::vector<bool> &HasOtherWay) {
  SmallPtrSet<const Instruction *, 16> HaveOtherWay;
  for (const auto &[Source, HasOne] : zip(Sources.Accesses, HasOtherWay))
    if (HasOne)
      HaveOtherWay.insert(Source.I);
  SetVector<uint32_t> Leaves;
  for (const auto &[First, Second] : Collisions)
    for (const uint32_t Number : {First, Second})
      if (!HasOtherWay[Number] && K.Signature.Team.empty())
        Leaves.insert(K.Summary.Record.accesses[Number].leaf);
  for (const uint32_t Leaf : Leaves)
    confineToListedRow(K, Leaf, HaveOtherWay);
}

} // namespace ferry
