#include "Loops/Dependence.h"

#include "Writes/Values.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

#include <set>

using namespace llvm;

namespace ferry {

bool hasOnlyCommutingUpdates(const Nest &Code, uint32_t Leaf, ReshapeRules Rules) {
  using enum AtomicRMWInst::BinOp;
  SmallDenseMap<Type *, AtomicRMWInst::BinOp> Kinds; // Those of different types go to different members of a struct.
  for (const Touch &T : Code.Touches) {
    if (T.Leaf != Leaf)
      continue;
    const auto *Update = dyn_cast<AtomicRMWInst>(T.I);
    if (!Update || !Update->use_empty() || Update->getOrdering() != AtomicOrdering::Monotonic)
      return false;
    const AtomicRMWInst::BinOp Op = Update->getOperation() == Sub ? Add : Update->getOperation();
    if ((!is_contained({Add, And, Or, Xor, Min, Max, UMin, UMax}, Op) && (Op != FAdd || !Rules.ReordersSums)) ||
        Kinds.try_emplace(Update->getType(), Op).first->second != Op)
      return false;
  }
  return !Kinds.empty();
}

/// Whether all that the body does to a leaf is to store one value, as a flag.
static bool isFlag(const Nest &Code, uint32_t Leaf) {
  Value *Stored = nullptr;
  return all_of(Code.Touches, [&](const Touch &T) {
    auto *Store = dyn_cast<StoreInst>(T.I);
    if (T.Leaf != Leaf || !Store)
      return T.Leaf != Leaf;
    Stored = Stored ? Stored : Store->getValueOperand();
    return !isStrongerThanMonotonic(Store->getOrdering()) && isUniform(Stored) &&
           isSameValue(Stored, Store->getValueOperand(), Code.K.Arguments);
  });
}

/// Whether each round that uses the variable starts its life anew.
static bool isOwnToEachRound(const Touch &T, const Loop &L) {
  const auto *Variable = dyn_cast<AllocaInst>(getUnderlyingObject(T.Pointer, /*MaxLookup=*/0));
  const auto IsStart = [](const User *U) {
    return isa<LifetimeIntrinsic>(U) && cast<IntrinsicInst>(U)->getIntrinsicID() == Intrinsic::lifetime_start;
  };
  return Variable && any_of(Variable->users(), IsStart) &&
         all_of(Variable->users(), [&](const User *U) { return !IsStart(U) || L.contains(cast<Instruction>(U)); });
}

namespace {

/// One unknown of an address: the rounds from 0 to `Last`, which is a formula, each `Stride` bytes further on.
struct Axis {
  Polynomial Stride;
  Value *Last;
};

/// An address as `Rest` plus the sum of its axes. The first is that of the loop in question.
struct Lattice {
  SmallVector<Axis, 3> Axes;
  Polynomial Rest;
};

class DependenceTest {
public:
  DependenceTest(const Draft &D, const Nest &Code, ArrayRef<CountedLoop> Loops, bool IsThroughout)
      : D(D), Math(D.Math), Code(Code), Loops(Loops), IsThroughout(IsThroughout) {}

  Independence run() {
    SmallMapVector<uint32_t, SmallVector<const Touch *>, 4> ByLeaf;
    for (const CountedLoop &Counted : Loops)
      for (const Touch &T : Code.touchesIn(*Counted.L)) {
        if (T.Where == Memory::Local && T.Writes && !isOwnToEachRound(T, *Counted.L))
          return {.Obstacle = LoopNote{Remark::Kind::OrderedEffect}};
        if (T.Where == Memory::Written)
          ByLeaf[T.Leaf].push_back(&T);
      }
    Value *Holds = Math.getTrue();
    for (const auto &[Leaf, Touches] : ByLeaf) {
      if (hasOnlyCommutingUpdates(Code, Leaf, D.Shared.Rules) || isFlag(Code, Leaf))
        continue;
      if (any_of(Touches, [](const Touch *T) { return T->I->isAtomic() || T->I->isVolatile(); }))
        return {.Obstacle = LoopNote{Remark::Kind::OrderedEffect}};
      Holds = Math.CreateAnd(Holds, stayApart(Touches));
      if (Holds == Math.getFalse())
        return {.Obstacle = LoopNote{Remark::Kind::MayOverlap, Leaf}};
    }
    return {.Holds = Holds};
  }

private:
  using Questions = std::set<std::tuple<std::vector<Polynomial>, std::vector<const Loop *>, uint64_t>>;

  Value *stayApart(ArrayRef<const Touch *> Touches) {
    Value *Holds = Math.getTrue();
    Questions Asked;
    for (const Touch *Write : make_filter_range(Touches, [](const Touch *T) { return T->Writes; }))
      for (const Touch *Other : Touches)
        if (!requireApart(*Write, *Other, Asked, Holds))
          return Math.getFalse();
    return Holds;
  }

  /// Adds the condition for one pair to `Holds`. Returns false if there is none.
  bool requireApart(const Touch &Write, const Touch &Other, Questions &Asked, Value *&Holds) {
    constexpr size_t MostQuestions = 24;
    const std::optional<Lattice> A = latticeOf(Write);
    const std::optional<Lattice> B = latticeOf(Other);
    const auto IsSame = [&](const Axis &X, const Axis &Y) { return X.Stride == Y.Stride; };
    if (!A || !B || !equal(A->Axes, B->Axes, IsSame) || Asked.size() > MostQuestions)
      return false;
    const Polynomial Distance = A->Rest - B->Rest;
    const uint64_t Size = std::max(Write.Size, Other.Size);
    std::vector<Polynomial> Key = {std::min(Distance, Polynomial() - Distance)};
    append_range(Key, map_range(A->Axes, std::mem_fn(&Axis::Stride)));
    const std::vector<const Loop *> Around = {Code.Flow.Loops.getLoopFor(Write.block()),
                                              Code.Flow.Loops.getLoopFor(Other.block())};
    if (!Asked.emplace(Key, Around, Size).second)
      return true;
    SmallVector<Axis, 3> Axes = A->Axes;
    for (const auto &[Own, Others] : drop_begin(zip(Axes, B->Axes)))
      Own.Last = Math.greater(Own.Last, Others.Last);
    Holds = Math.CreateAnd(Holds, stayApart(Axes, Distance, Size));
    return true;
  }

  std::optional<Lattice> latticeOf(const Touch &T) {
    const CountedLoop &Own = *find_if(Loops, [&](const CountedLoop &Some) { return Some.L->contains(T.I); });
    const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), *Own.L);
    if (!Along || T.Size == 0)
      return std::nullopt;
    Lattice Found{.Axes = {{Along->Stride, D.mostOf(Own, Code)}}, .Rest = Along->Rest};
    for (Loop *L = Code.Flow.Loops.getLoopFor(T.block()); L && (IsThroughout || Own.L->contains(L));
         L = L->getParentLoop())
      if (!addAxis(Found, *L))
        return std::nullopt;
    return Found;
  }

  /// Returns false unless the rest of the lattice is a line along the loop, of a known length.
  bool addAxis(Lattice &Found, Loop &L) {
    const std::optional<Strides::Line> Along = Code.Offsets.along(Found.Rest, L);
    if (!Along)
      return false;
    if (Along->Stride == Polynomial())
      return true;
    const std::optional<CountedLoop> Counted = CountedLoop::of(L);
    Value *Last = Counted ? D.mostOf(*Counted, Code) : nullptr;
    if (!Last)
      return false;
    Found.Axes.push_back({Along->Stride, Last});
    Found.Rest = Along->Rest;
    return true;
  }

  /// Two accesses with the same axes, which lie `Distance` apart where all unknowns are equal, never meet in different
  /// rounds if each round's pair keeps to a cell of its own, or if all rounds of one lie beside all of the other.
  Value *stayApart(ArrayRef<Axis> Axes, const Polynomial &Distance, uint64_t Size) {
    const std::optional<int64_t> Step = Axes.front().Stride.constant();
    if (const std::optional<int64_t> Gap = Distance.constant(); Step && Gap && Axes.size() == 1) {
      // No loop has so many rounds that a small step would wrap an address around.
      constexpr int64_t Small = 1 << 12;
      constexpr int64_t Nearby = 16;
      const int64_t Length = std::abs(*Step);
      const int64_t Way = std::abs(*Gap);
      const int64_t Past = Length != 0 ? Way % Length : 0;
      const auto Bytes = static_cast<int64_t>(Size);
      if (Length <= Small && (Way + Bytes <= Length || (Past >= Bytes && Past + Bytes <= Length)))
        return Math.getTrue();
      if (Length == 0 || (Length <= Small && Way < Nearby * Length))
        return Math.getFalse();
    }

    const auto [Least, Most] = D.rangeOf(Distance, Code);
    if (!Least || Step == 0 || Axes.size() > abi::max_rank)
      return Math.getFalse();
    Value *Limit = Math.getInt64(uint64_t{1} << 31);
    Value *Fits = Math.CreateAnd(Math.CreateICmpULT(Math.magnitude(Least), Limit),
                                 Math.CreateICmpULT(Math.magnitude(Most), Limit));
    SmallVector<Value *> Steps;
    SmallVector<Value *> Spans;
    Value *Whole = Math.getInt64(Size);
    for (const auto &[Stride, Last] : Axes) {
      Value *Signed = D.valueOf(Stride, Code);
      if (!Signed || !Last)
        return Math.getFalse();
      Steps.push_back(Math.magnitude(Signed));
      Spans.push_back(Math.CreateMul(Steps.back(), Last));
      Fits = Math.CreateAnd(Fits, Math.CreateICmpULT(Last, Limit));
      Whole = Math.CreateAdd(Whole, Spans.back());
    }
    Value *Widest = Math.greater(Math.magnitude(Least), Math.magnitude(Most));
    Fits = Math.CreateAnd(Fits, Math.CreateICmpULE(Math.CreateAdd(Whole, Widest), Math.getInt64(uint64_t{1} << 32)));

    // As in a number's digits: the loop's own step, and each longer one, must exceed all that shorter ones can add.
    Value *InCells = Math.getTrue();
    for (const auto &[Number, Own] : enumerate(Steps)) {
      Value *Below = Math.CreateAdd(Widest, Math.getInt64(Size));
      for (size_t Other = 0; Other < Steps.size(); ++Other)
        if (Other != Number)
          Below = Math.CreateAdd(
              Below, Math.CreateSelect(Math.CreateICmpULE(Steps[Other], Own), Spans[Other], Math.getInt64(0)));
      InCells = Math.CreateAnd(InCells,
                               Math.CreateOr(Math.CreateICmpULT(Own, Steps.front()), Math.CreateICmpUGE(Own, Below)));
    }
    Value *IsBeside = Math.CreateOr(Math.CreateICmpSGE(Least, Whole), Math.CreateICmpSLE(Most, Math.CreateNeg(Whole)));
    return Math.CreateAnd(Fits, Distance == Polynomial() ? InCells : Math.CreateOr(InCells, IsBeside));
  }

  const Draft &D;
  FormulaWriter &Math;
  const Nest &Code;
  ArrayRef<CountedLoop> Loops;
  bool IsThroughout;
};

} // namespace

Independence areRoundsIndependent(const Draft &D, const Nest &Code, const CountedLoop &Counted) {
  if (Counted.isMarkedIndependent())
    return {.Holds = D.Math.getTrue()};
  return DependenceTest(D, Code, Counted, /*IsThroughout=*/false).run();
}

Independence areRoundsIndependentThroughout(const Draft &D, const Nest &Code, ArrayRef<CountedLoop> Loops) {
  return DependenceTest(D, Code, Loops, /*IsThroughout=*/true).run();
}

} // namespace ferry
