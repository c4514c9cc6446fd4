#include "Host/Ranges.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace ferry {

/// Touches that are no further apart than this use the same pages anyway.
constexpr int64_t Nearby = 1024;

Ranges::Ranges(ScalarEvolution &Evolution, const LoopInfo &Loops, const DominatorTree &Dominators,
               std::function<bool(const Loop &)> IsQuiet, bool IsExact)
    : Evolution(Evolution), Loops(Loops), Dominators(Dominators), IsQuiet(std::move(IsQuiet)), IsExact(IsExact),
      Expander(Evolution, "ferry", /*PreserveLCSSA=*/false) {}

bool Ranges::runsInEveryRound(const BasicBlock &Block, const Loop &L) const {
  SmallVector<BasicBlock *> Ends;
  L.getExitingBlocks(Ends);
  L.getLoopLatches(Ends);
  return all_of(Ends, [&](const BasicBlock *End) { return Dominators.dominates(&Block, End); });
}

/// Widens a range to all the rounds of one loop. Returns nothing if that cannot be computed before the loop.
std::optional<Ranges::LoopRange> Ranges::outOf(const Loop &L, LoopRange Inner) const {
  if (!IsQuiet(L) || !L.getLoopPreheader() || !Evolution.isLoopInvariant(Inner.Size, &L) ||
      (IsExact && !runsInEveryRound(*Inner.Before->getParent(), L)))
    return std::nullopt;
  LoopRange Outer{.Begin = Inner.Begin, .Size = Inner.Size, .Before = L.getLoopPreheader()->getTerminator()};
  if (!Evolution.isLoopInvariant(Inner.Begin, &L)) {
    const auto *Walk = dyn_cast<SCEVAddRecExpr>(Inner.Begin);
    const auto *Stride =
        Walk && Walk->getLoop() == &L && Walk->isAffine() ? dyn_cast<SCEVConstant>(Walk->getOperand(1)) : nullptr;
    const SCEV *Rounds =
        Evolution.getBackedgeTakenCount(&L, IsExact ? ScalarEvolution::Exact : ScalarEvolution::SymbolicMaximum);
    // A loop that is bounded only by its counter's type would seem to touch all memory.
    if (!Stride || Stride->getAPInt().abs().ugt(Nearby) || isa<SCEVCouldNotCompute>(Rounds) ||
        Evolution.getTypeSizeInBits(Rounds->getType()) > 64 ||
        (isa<SCEVConstant>(Rounds) && cast<SCEVConstant>(Rounds)->getAPInt().getActiveBits() > 30))
      return std::nullopt;
    Type *Word = Inner.Begin->getType();
    const SCEV *Most = Evolution.getConstant(Word, LongestRange / Stride->getAPInt().abs().getZExtValue());
    const SCEV *Distance =
        Evolution.getMulExpr(Evolution.getUMinExpr(Evolution.getNoopOrZeroExtend(Rounds, Word), Most),
                             Evolution.getConstant(Stride->getAPInt().abs()));
    Outer.Begin =
        Stride->getAPInt().isNegative() ? Evolution.getMinusSCEV(Walk->getStart(), Distance) : Walk->getStart();
    Outer.Size = Evolution.getAddExpr(Inner.Size, Distance);
  }
  if (!Expander.isSafeToExpandAt(Outer.Begin, Outer.Before) || !Expander.isSafeToExpandAt(Outer.Size, Outer.Before))
    return std::nullopt;
  return Outer;
}

std::optional<Ranges::LoopRange> Ranges::overLoops(const UsedRange &T, Instruction &I) const {
  const Loop *L = Loops.getLoopFor(I.getParent());
  if (!L || !IsQuiet(*L) || T.Pointer->getType()->isVectorTy() || (IsExact && T.How == abi::Touch::dispose))
    return std::nullopt;
  Type *Word = Type::getInt64Ty(I.getContext());
  const SCEV *Begin = Evolution.getPtrToIntExpr(Evolution.getSCEV(T.Pointer), Word);
  if (isa<SCEVCouldNotCompute>(Begin))
    return std::nullopt;
  const SCEV *Size = Evolution.getUMinExpr(Evolution.getTruncateOrZeroExtend(Evolution.getSCEV(T.Size), Word),
                                           Evolution.getConstant(Word, LongestRange));
  std::optional<LoopRange> Best = outOf(*L, {.Begin = Begin, .Size = Size, .Before = &I});
  // A loop's count means nothing where the loop is skipped, so a range must stay under the branch that can skip it.
  for (L = L->getParentLoop(); Best && L && L->getLoopLatch(); L = L->getParentLoop()) {
    const bool IsMeaningful =
        isa<SCEVConstant>(Best->Size) || Dominators.dominates(Best->Before->getParent(), L->getLoopLatch());
    const std::optional<LoopRange> Further = IsMeaningful ? outOf(*L, *Best) : std::nullopt;
    if (!Further)
      break;
    Best = Further;
  }
  return Best;
}

void Ranges::addLoopRange(const LoopRange &Range, abi::Touch How) {
  assert(How < abi::Touch::discard && "bytes in the range's gaps must keep their values");
  SmallVector<size_t> &Neighbours = AtPreheader[Range.Before];
  constexpr size_t Recent = 32;
  for (const size_t Number : ArrayRef(Neighbours).take_back(Recent)) {
    Guard &Other = Planned[Number];
    if (Other.How != How || Other.Loop.Size != Range.Size)
      continue;
    if (const std::optional<APInt> Apart = Evolution.computeConstantDifference(Range.Begin, Other.Loop.Begin);
        Apart && Apart->abs().ule(Nearby)) {
      Other.First = std::min(Other.First, Apart->getSExtValue());
      Other.Last = std::max(Other.Last, Apart->getSExtValue());
      return;
    }
  }
  Neighbours.push_back(Planned.size());
  Planned.push_back({.Before = Range.Before, .How = How, .Loop = Range});
}

void Ranges::add(UsedRange T, Instruction &I) {
  IRBuilder<> Builder(&I);
  const auto AsWord = [&](Value *Number) { return Builder.CreateZExtOrTrunc(Number, Builder.getInt64Ty()); };
  if (T.Count)
    T.Size = Builder.CreateMul(AsWord(T.Size), AsWord(T.Count));
  // A range over a loop may have gaps, so it counts as written, never as discarded.
  if (const std::optional<LoopRange> Range = overLoops(T, I))
    return addLoopRange(*Range, T.How == abi::Touch::read ? T.How : abi::Touch::write);
  const auto *Size = dyn_cast<ConstantInt>(T.Size);
  if (!Size || Size->getValue().ugt(Nearby) || T.How >= abi::Touch::discard || T.Pointer->getType()->isVectorTy()) {
    Value *Bounded = Builder.CreateBinaryIntrinsic(Intrinsic::umin, AsWord(T.Size), Builder.getInt64(LongestRange));
    Planned.push_back({.Before = &I, .How = T.How, .Base = T.Pointer, .Size = Bounded});
    return;
  }

  int64_t First = 0;
  Value *Base = GetPointerBaseWithConstantOffset(T.Pointer, First, I.getDataLayout());
  const int64_t Last = First + Size->getSExtValue();
  const auto [Known, IsNew] = Open.try_emplace({Base, static_cast<unsigned>(T.How)}, Planned.size());
  const int64_t Gap = IsExact ? 0 : Size->getSExtValue();
  if (Guard *Other = IsNew ? nullptr : &Planned[Known->second]; Other && Other->Before->getParent() == I.getParent() &&
                                                                First <= Other->Last + Gap &&
                                                                Last >= Other->First - Gap) {
    Other->First = std::min(Other->First, First);
    Other->Last = std::max(Other->Last, Last);
    return;
  }
  Known->second = Planned.size();
  Planned.push_back({.Before = &I,
                     .How = T.How,
                     .Base = Base,
                     .Size = ConstantInt::get(Size->getType(), 0),
                     .First = First,
                     .Last = Last});
}

void Ranges::emit(Guards &Out) {
  for (Guard &G : Planned)
    if (!G.Base) {
      G.Base = Expander.expandCodeFor(G.Loop.Begin, nullptr, G.Before);
      G.Size = Expander.expandCodeFor(G.Loop.Size, nullptr, G.Before);
    }
  Expander.clear();
  for (const Guard &G : Planned) {
    const auto *Vector = dyn_cast<FixedVectorType>(G.Base->getType());
    for (unsigned Lane = 0; Lane < (Vector ? Vector->getNumElements() : 1); ++Lane) {
      IRBuilder<> Builder(G.Before);
      Value *Begin = Builder.CreateBitOrPointerCast(Vector ? Builder.CreateExtractElement(G.Base, Lane) : G.Base,
                                                    Builder.getInt64Ty());
      Value *Size = Builder.CreateZExtOrTrunc(G.Size, Builder.getInt64Ty());
      Out.touch(*G.Base, G.First != 0 ? Builder.CreateAdd(Begin, Builder.getInt64(G.First)) : Begin,
                G.Last != G.First ? Builder.CreateAdd(Size, Builder.getInt64(G.Last - G.First)) : Size, G.How,
                *G.Before);
    }
  }
}

} // namespace ferry
