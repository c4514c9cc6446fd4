#include "Borrow/State/Places.h"

#include "clang/AST/Decl.h"

using namespace clang;

namespace ferry::borrow {

bool Place::startsWith(const Place *Ancestor) const {
  const Place *At = this;
  while (At->Depth > Ancestor->Depth)
    At = At->Parent;
  return At == Ancestor;
}

bool Place::belongsTo(const Place *Owner) const {
  const Place *At = this;
  while (At->Depth > Owner->Depth && !At->is(Kind::Pointee))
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

const Place *Places::root(Place::Kind Kind, const void *Key, QualType Type) {
  assert(Kind <= Place::Kind::Heap && "the other kinds have a parent");
  return intern({.TheKind = Kind, .Key = Key, .Type = Type});
}

const Place *Places::variable(const ValueDecl &Declaration) {
  return root(Place::Kind::Variable, Declaration.getCanonicalDecl(), Declaration.getType());
}

const Place *Places::child(const Place *Parent, Place::Kind Kind, const void *Key, QualType Type) {
  assert(Kind >= Place::Kind::Field && Kind <= Place::Kind::Size && "a child is no root, and has no subscript");
  return intern({.TheKind = Kind, .Parent = Parent, .Key = Key, .Type = Type});
}

const Place *Places::element(const Place *Array, const Term *Index) {
  const Term *Begin = Array->is(Place::Kind::Slice) ? Numbers.add(Array->Begin, Index) : Index;
  return intern({.TheKind = Place::Kind::Element, .Parent = Array, .Begin = Begin, .End = Numbers.add(Begin, 1)});
}

const Place *Places::slice(const Place *Array, const Term *Offset, const Term *Count) {
  return sliceFrom(element(Array, Offset), Count);
}

const Place *Places::shift(const Place *Start, const Term *Distance) {
  if (!Start->is(Place::Kind::Element))
    return Start;
  const Term *Begin = Numbers.add(Start->Begin, Distance);
  return intern(
      {.TheKind = Place::Kind::Element, .Parent = Start->Parent, .Begin = Begin, .End = Numbers.add(Begin, 1)});
}

const Place *Places::sliceFrom(const Place *Start, const Term *Count) {
  if (!Start->is(Place::Kind::Element))
    return Start;
  return intern({.TheKind = Place::Kind::Slice,
                 .Parent = Start->Parent,
                 .Begin = Start->Begin,
                 .End = Numbers.add(Start->Begin, Count)});
}

const Place *Places::rebase(const Place *P, const Place *From, const Place *To) {
  if (P == From)
    return To;
  assert(P->Parent && "the place must start with the prefix that is replaced");
  Place Shape = *P;
  Shape.Parent = rebase(P->Parent, From, To);
  return intern(Shape);
}

const Place *Places::generalize(const Place *A, const Place *B, const Term *Begin, const Term *End) {
  const bool AreElements = A->is(Place::Kind::Element);
  if (AreElements != B->is(Place::Kind::Element))
    return nullptr;
  if (AreElements) {
    A = A->Parent;
    B = B->Parent;
  }
  while (A != B) {
    const Place *&Deeper = A->Depth > B->Depth ? A : B;
    if (!Deeper->is(Place::Kind::Slice))
      return nullptr;
    Deeper = Deeper->Parent;
  }
  if (A->is(Place::Kind::Slice) && A->Begin == Begin)
    A = A->Parent;
  return intern({.TheKind = AreElements ? Place::Kind::Element : Place::Kind::Slice,
                 .Parent = A,
                 .Begin = Begin,
                 .End = AreElements ? Numbers.add(Begin, 1) : End});
}

using Path = ArrayRef<const Place *>;

static SmallVector<const Place *, 8> pathTo(const Place *P) {
  SmallVector<const Place *, 8> Links(P->Depth);
  for (; P->Parent; P = P->Parent)
    Links[P->Depth - 1] = P;
  return Links;
}

/// Takes from the front of a path the links that narrow one array: any number of slices, and then perhaps an element.
static Path takeSubscripts(Path &Links) {
  size_t Count = Links.take_while([](const Place *P) { return P->is(Place::Kind::Slice); }).size();
  Count += Count < Links.size() && Links[Count]->is(Place::Kind::Element);
  const Path Taken = Links.take_front(Count);
  Links = Links.drop_front(Count);
  return Taken;
}

/// Compares two parts of one array. An empty path stands for all of it.
static Overlap overlapOfSubscripts(Path A, Path B, unsigned StaleFrom) {
  if (A.empty() || B.empty())
    return Overlap::Certain;
  const Place &LastA = *A.back();
  const Place &LastB = *B.back();
  if (LastA.Begin == LastB.Begin && LastA.Begin->Birth >= StaleFrom)
    return Overlap::Possible;
  if (LastA.Begin->is(Term::Kind::Every))
    return overlapOfSubscripts(A.drop_back(), B, StaleFrom);
  if (LastB.Begin->is(Term::Kind::Every))
    return overlapOfSubscripts(A, B.drop_back(), StaleFrom);

  const auto AtMost = [StaleFrom](const Term *Low, const Term *High, int64_t Gap = 0) {
    return Low->Birth < StaleFrom && distance(Low, High).value_or(-1) >= Gap;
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

Overlap overlap(const Place *Used, const Place *Held, Coverage How, unsigned StaleFrom) {
  if (Used->Root != Held->Root)
    return Overlap::None;
  const auto UsedPath = pathTo(Used);
  const auto HeldPath = pathTo(Held);
  Path A = UsedPath;
  Path B = HeldPath;
  Overlap Result = Overlap::Certain;
  while (!A.empty() && !B.empty() && Result != Overlap::None) {
    if (A.front()->isSubscripted() || B.front()->isSubscripted()) {
      Result = std::min(Result, overlapOfSubscripts(takeSubscripts(A), takeSubscripts(B), StaleFrom));
      continue;
    }
    if (A.front()->TheKind != B.front()->TheKind || A.front()->Key != B.front()->Key)
      return Overlap::None;
    A = A.drop_front();
    B = B.drop_front();
  }
  // One path is a prefix of the other. They overlap unless the rest of the longer one leads out of the object.
  const auto LeadsOut = [](Path Rest, Coverage Limit) {
    return llvm::any_of(Rest, [Limit](const Place *P) {
      return P->is(Place::Kind::Pointee) || P->is(Place::Kind::Size) ||
             (P->is(Place::Kind::Elements) && Limit == Coverage::Shallow);
    });
  };
  return LeadsOut(A, Coverage::Shallow) || LeadsOut(B, How) ? Overlap::None : Result;
}

} // namespace ferry::borrow
