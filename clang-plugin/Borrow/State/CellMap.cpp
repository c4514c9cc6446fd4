#include "Borrow/State/CellMap.h"

namespace ferry::borrow {

static uint64_t filterBit(const Place *P) { return uint64_t{1} << (P->RootNumber % 64); }

static const Value *findIn(llvm::ArrayRef<Cell> Cells, const Place *Where) {
  const Cell *Found = std::ranges::find(Cells, Where, &Cell::Where);
  return Found == Cells.end() ? nullptr : &Found->Held;
}

CellMap::Link CellMap::makeNode(Cells Own, std::array<Link, 2> Children) {
  if (Own.empty() && !Children[0] && !Children[1])
    return nullptr;
  auto Made = llvm::makeIntrusiveRefCnt<Node>();
  for (const Cell &C : Own)
    for (const Place *Pointee : C.Held.Pointees)
      Made->PointsInto |= filterBit(Pointee);
  for (const Link &Child : Children)
    Made->PointsInto |= Child ? Child->PointsInto : 0;
  Made->Own = std::move(Own);
  Made->Children = std::move(Children);
  return Made;
}

// The bits of a root's number spell the way to its node, lowest first. The highest bit that is set marks the end.
llvm::ArrayRef<Cell> CellMap::lookUp(const Place *Where) const {
  const Node *At = Top.get();
  for (unsigned Key = Where->RootNumber; At && Key > 1; Key /= 2)
    At = At->Children[Key % 2].get();
  return At ? llvm::ArrayRef(At->Own) : llvm::ArrayRef<Cell>();
}

CellMap::Link CellMap::replace(const Link &At, unsigned Key, Cells Own) {
  std::array<Link, 2> Children = At ? At->Children : std::array<Link, 2>();
  assert(Key > 0 && "roots are numbered from 1");
  if (Key == 1)
    return makeNode(std::move(Own), std::move(Children));
  Children[Key % 2] = replace(Children[Key % 2], Key / 2, std::move(Own));
  return makeNode(At ? At->Own : Cells(), std::move(Children));
}

const Value *CellMap::find(const Place *Where) const { return findIn(lookUp(Where), Where); }

CellMap::Cells CellMap::cellsNear(const Place *Where) const { return Cells(lookUp(Where)); }

void CellMap::collect(const Link &At, const Place *Ancestor, Cells &Found) {
  if (!At || !(At->PointsInto & filterBit(Ancestor)))
    return;
  for (const Cell &C : At->Own)
    if (llvm::any_of(C.Held.Pointees, [&](const Place *Pointee) { return Pointee->startsWith(Ancestor); }))
      Found.push_back(C);
  for (const Link &Child : At->Children)
    collect(Child, Ancestor, Found);
}

CellMap::Cells CellMap::cellsPointingInto(const Place *Ancestor) const {
  Cells Found;
  collect(Top, Ancestor, Found);
  return Found;
}

void CellMap::set(const Place *Where, Value Held) {
  if (const Value *Old = find(Where); Old && *Old == Held)
    return;
  Cells Own = cellsNear(Where);
  if (Cell *Old = std::ranges::find(Own, Where, &Cell::Where); Old != Own.end())
    Old->Held = std::move(Held);
  else
    Own.push_back({Where, std::move(Held)});
  Top = replace(Top, Where->RootNumber, std::move(Own));
}

void CellMap::erase(const Place *Ancestor) {
  const auto IsInside = [&](const Cell &C) { return C.Where->startsWith(Ancestor); };
  if (llvm::none_of(lookUp(Ancestor), IsInside))
    return;
  Cells Own = cellsNear(Ancestor);
  llvm::erase_if(Own, IsInside);
  Top = replace(Top, Ancestor->RootNumber, std::move(Own));
}

CellMap::Link CellMap::merge(const Link &A, const Link &B, Combine Differing) {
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

bool CellMap::merge(const CellMap &Other, Combine Differing) {
  const Link Old = Top;
  Top = merge(Old, Other.Top, Differing);
  return Top != Old;
}

} // namespace ferry::borrow
