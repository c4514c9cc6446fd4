#include "Borrow/Places.h"

#include "clang/AST/Decl.h"

using namespace clang;

namespace ferry::borrow {

using Kind = Place::Kind;

bool Place::startsWith(const Place *Ancestor) const {
  const Place *At = this;
  while (At->Depth > Ancestor->Depth)
    At = At->Parent;
  return At == Ancestor;
}

bool Place::belongsTo(const Place *Owner) const {
  const Place *At = this;
  while (At->Depth > Owner->Depth && !At->is(Kind::Target))
    At = At->Parent;
  return At == Owner;
}

bool Place::isFixed() const { return (!Begin || Begin->is(Term::Kind::Constant)) && (!Parent || Parent->isFixed()); }

const VarDecl *Place::variable() const {
  return Root->is(Kind::Variable) ? dyn_cast<VarDecl>(static_cast<const Decl *>(Root->Key)) : nullptr;
}

const Place *Places::intern(Place Shape) {
  const Place *&Found = Known[{static_cast<unsigned>(Shape.TheKind), Shape.Parent, Shape.Key, Shape.Begin, Shape.End}];
  if (Found)
    return Found;
  Place &Made = Store.emplace_back(Shape);
  Made.Root = Made.Parent ? Made.Parent->Root : &Made;
  Made.RootNumber = Made.Parent ? Made.Parent->RootNumber : ++Roots;
  Made.Depth = Made.Parent ? Made.Parent->Depth + 1 : 0;
  return Found = &Made;
}

const Place *Places::root(Kind Kind, const void *Key, QualType Type) {
  return intern({.TheKind = Kind, .Key = Key, .Type = Type});
}

const Place *Places::child(const Place *Parent, Kind Kind, const void *Key, QualType Type) {
  return intern({.TheKind = Kind, .Parent = Parent, .Key = Key, .Type = Type});
}

const Place *Places::element(const Place *Array, const Term *Index) {
  const Term *Begin = Array->is(Kind::Slice) ? Numbers.add(Array->Begin, Index) : Index;
  return intern({.TheKind = Kind::Element, .Parent = Array, .Begin = Begin, .End = Numbers.add(Begin, 1)});
}

const Place *Places::slice(const Place *Array, const Term *Offset, const Term *Count) {
  return run(element(Array, Offset), Count);
}

const Place *Places::shift(const Place *Start, const Term *Distance) {
  if (!Start->is(Kind::Element))
    return Start;
  const Term *Begin = Numbers.add(Start->Begin, Distance);
  return intern({.TheKind = Kind::Element, .Parent = Start->Parent, .Begin = Begin, .End = Numbers.add(Begin, 1)});
}

const Place *Places::run(const Place *Start, const Term *Count) {
  if (!Start->is(Kind::Element))
    return Start;
  return intern({.TheKind = Kind::Slice,
                 .Parent = Start->Parent,
                 .Begin = Start->Begin,
                 .End = Numbers.add(Start->Begin, Count)});
}

const Place *Places::rebase(const Place *P, const Place *From, const Place *To) {
  if (P == From)
    return To;
  Place Shape = *P;
  Shape.Parent = rebase(P->Parent, From, To);
  return intern(Shape);
}

const Place *Places::generalize(const Place *A, const Place *B, const Term *Begin, const Term *End) {
  const bool AreElements = A->is(Kind::Element);
  if (AreElements != B->is(Kind::Element))
    return nullptr;
  if (AreElements) {
    A = A->Parent;
    B = B->Parent;
  }
  while (A != B) {
    const Place *&Deeper = A->Depth > B->Depth ? A : B;
    if (!Deeper->is(Kind::Slice))
      return nullptr;
    Deeper = Deeper->Parent;
  }
  if (A->is(Kind::Slice) && A->Begin == Begin)
    A = A->Parent;
  return intern({.TheKind = AreElements ? Kind::Element : Kind::Slice,
                 .Parent = A,
                 .Begin = Begin,
                 .End = AreElements ? Numbers.add(Begin, 1) : End});
}

using Path = ArrayRef<const Place *>;

static SmallVector<const Place *, 8> pathTo(const Place *P) {
  SmallVector<const Place *, 8> Steps(P->Depth);
  for (; P->Parent; P = P->Parent)
    Steps[P->Depth - 1] = P;
  return Steps;
}

/// Takes the steps that narrow one array: slices of slices, and at last an element.
static Path takeRanges(Path &Steps) {
  size_t Count = Steps.take_while([](const Place *P) { return P->is(Kind::Slice); }).size();
  Count += Count < Steps.size() && Steps[Count]->is(Kind::Element);
  const Path Taken = Steps.take_front(Count);
  Steps = Steps.drop_front(Count);
  return Taken;
}

static Overlap overlapOfRanges(Path A, Path B, unsigned Stale) {
  if (A.empty() || B.empty())
    return Overlap::Certain;
  const Place &LastA = *A.back();
  const Place &LastB = *B.back();
  if (LastA.Begin == LastB.Begin && LastA.Begin->Birth >= Stale)
    return Overlap::Possible;
  if (LastA.Begin->is(Term::Kind::Every))
    return overlapOfRanges(A.drop_back(), B, Stale);
  if (LastB.Begin->is(Term::Kind::Every))
    return overlapOfRanges(A, B.drop_back(), Stale);

  const auto AtMost = [Stale](const Term *Low, const Term *High, int64_t Gap = 0) {
    return Low->Birth < Stale && distance(Low, High).value_or(-1) >= Gap;
  };
  if (AtMost(LastA.End, LastB.Begin) || AtMost(LastB.End, LastA.Begin) || LastA.Begin == LastA.End ||
      LastB.Begin == LastB.End)
    return Overlap::None;
  const auto StartsIn = [&](const Place &Inner, const Place &Outer) {
    return Inner.Begin == Outer.Begin || (AtMost(Outer.Begin, Inner.Begin) && AtMost(Inner.Begin, Outer.End, 1));
  };
  const auto LiesIn = [&](Path Inner, const Place &Outer) {
    return llvm::any_of(Inner,
                        [&](const Place *P) { return AtMost(Outer.Begin, P->Begin) && AtMost(P->End, Outer.End); });
  };
  return StartsIn(LastA, LastB) || StartsIn(LastB, LastA) || LiesIn(A, LastB) || LiesIn(B, LastA) ? Overlap::Certain
                                                                                                  : Overlap::Possible;
}

Overlap overlap(const Place *Used, const Place *Held, Reach How, unsigned Stale) {
  if (Used->Root != Held->Root)
    return Overlap::None;
  const auto UsedSteps = pathTo(Used);
  const auto HeldSteps = pathTo(Held);
  Path A = UsedSteps;
  Path B = HeldSteps;
  Overlap Result = Overlap::Certain;
  while (!A.empty() && !B.empty() && Result != Overlap::None) {
    if (A.front()->isRange() || B.front()->isRange()) {
      Result = std::min(Result, overlapOfRanges(takeRanges(A), takeRanges(B), Stale));
      continue;
    }
    if (A.front()->TheKind != B.front()->TheKind || A.front()->Key != B.front()->Key)
      return Overlap::None;
    A = A.drop_front();
    B = B.drop_front();
  }
  const auto Leaves = [](Path Rest, Reach Limit) {
    return llvm::any_of(Rest, [Limit](const Place *P) {
      return P->is(Kind::Target) || P->is(Kind::Size) || (P->is(Kind::Elements) && Limit == Reach::Shallow);
    });
  };
  return Leaves(A, Reach::Shallow) || Leaves(B, How) ? Overlap::None : Result;
}

} // namespace ferry::borrow
