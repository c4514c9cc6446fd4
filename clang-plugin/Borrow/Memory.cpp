#include "Borrow/Memory.h"

using namespace clang;

namespace ferry::borrow {

/// These end the walk along a linked structure.
static constexpr size_t MaxTargets = 16;
static constexpr unsigned MaxDepth = 24;

void Value::include(const Value &Other) {
  for (const Place *Target : Other.Targets)
    if (Targets.size() < MaxTargets && !is_contained(Targets, Target))
      Targets.push_back(Target);
  Choice = Choice ? Choice : Other.Choice;
  Owns |= Other.Owns;
}

Value Value::map(llvm::function_ref<const Place *(const Place *)> Step) const {
  Value Result{.Choice = Choice};
  for (const Place *Target : Targets)
    if (const Place *Next = Step(Target); Next->Depth <= MaxDepth && !is_contained(Result.Targets, Next))
      Result.Targets.push_back(Next);
  return Result;
}

static uint64_t filterBit(const Place *P) { return uint64_t{1} << (P->RootNumber % 64); }

static const Value *findIn(ArrayRef<Cell> Cells, const Place *Where) {
  const Cell *Found = std::ranges::find(Cells, Where, &Cell::Where);
  return Found == Cells.end() ? nullptr : &Found->Held;
}

Memory::Link Memory::makeNode(Cells Own, std::array<Link, 2> Children) {
  if (Own.empty() && !Children[0] && !Children[1])
    return nullptr;
  auto Made = llvm::makeIntrusiveRefCnt<Node>();
  for (const Cell &C : Own)
    for (const Place *Target : C.Held.Targets)
      Made->PointsInto |= filterBit(Target);
  for (const Link &Child : Children)
    Made->PointsInto |= Child ? Child->PointsInto : 0;
  Made->Own = std::move(Own);
  Made->Children = std::move(Children);
  return Made;
}

// A root's number spells the way to its node, from the lowest bit to just below the highest.
ArrayRef<Cell> Memory::lookUp(const Place *Where) const {
  const Node *At = Top.get();
  for (unsigned Key = Where->RootNumber; At && Key > 1; Key /= 2)
    At = At->Children[Key % 2].get();
  return At ? ArrayRef(At->Own) : ArrayRef<Cell>();
}

Memory::Link Memory::replace(const Link &At, unsigned Key, Cells Own) {
  std::array<Link, 2> Children = At ? At->Children : std::array<Link, 2>();
  if (Key == 1)
    return makeNode(std::move(Own), std::move(Children));
  Children[Key % 2] = replace(Children[Key % 2], Key / 2, std::move(Own));
  return makeNode(At ? At->Own : Cells(), std::move(Children));
}

const Value *Memory::find(const Place *Where) const { return findIn(lookUp(Where), Where); }

Memory::Cells Memory::cellsNear(const Place *Where) const { return Cells(lookUp(Where)); }

void Memory::collect(const Link &At, const Place *Ancestor, Cells &Found) {
  if (!At || !(At->PointsInto & filterBit(Ancestor)))
    return;
  for (const Cell &C : At->Own)
    if (any_of(C.Held.Targets, [&](const Place *Target) { return Target->startsWith(Ancestor); }))
      Found.push_back(C);
  for (const Link &Child : At->Children)
    collect(Child, Ancestor, Found);
}

Memory::Cells Memory::cellsPointingInto(const Place *Ancestor) const {
  Cells Found;
  if (Ancestor->Root->HasAliases)
    collect(Top, Ancestor, Found);
  return Found;
}

void Memory::set(const Place *Where, Value Held) {
  if (const Value *Old = find(Where); Old && *Old == Held)
    return;
  for (const Place *Target : Held.Targets)
    Target->Root->HasAliases = true;
  Cells Own = cellsNear(Where);
  if (Cell *Old = std::ranges::find(Own, Where, &Cell::Where); Old != Own.end())
    Old->Held = std::move(Held);
  else
    Own.push_back({Where, std::move(Held)});
  Top = replace(Top, Where->RootNumber, std::move(Own));
}

void Memory::erase(const Place *Ancestor) {
  const auto IsInside = [&](const Cell &C) { return C.Where->startsWith(Ancestor); };
  if (none_of(lookUp(Ancestor), IsInside))
    return;
  Cells Own = cellsNear(Ancestor);
  erase_if(Own, IsInside);
  Top = replace(Top, Ancestor->RootNumber, std::move(Own));
}

Memory::Link Memory::merge(const Link &A, const Link &B, Combine Differing) {
  if (A == B)
    return A;
  static const Node Empty;
  const Node &Left = A ? *A : Empty;
  const Node &Right = B ? *B : Empty;
  Cells Own = Left.Own;
  for (Cell &C : Own)
    if (const Value *Other = findIn(Right.Own, C.Where); !Other || *Other != C.Held)
      C.Held = Differing(C.Where, &C.Held, Other);
  for (const Cell &C : Right.Own)
    if (!findIn(Left.Own, C.Where))
      Own.push_back({C.Where, Differing(C.Where, nullptr, &C.Held)});
  std::array Children = {merge(Left.Children[0], Right.Children[0], Differing),
                         merge(Left.Children[1], Right.Children[1], Differing)};
  return Own == Left.Own && Children == Left.Children ? A : makeNode(std::move(Own), std::move(Children));
}

bool Memory::merge(const Memory &Other, Combine Differing) {
  const Link Old = Top;
  Top = merge(Old, Other.Top, Differing);
  return Top != Old;
}

} // namespace ferry::borrow
