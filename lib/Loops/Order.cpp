#include "Loops/Order.h"

#include "Kernel/Markers.h"

using namespace llvm;

namespace ferry {

static constexpr unsigned CacheLine = 128;

static unsigned knownCostOf(const std::optional<Strides::Line> &Line) {
  const std::optional<int64_t> Stride = Line ? Line->Stride.constant() : std::nullopt;
  return Stride ? std::min<int64_t>(std::abs(*Stride), CacheLine) : CacheLine;
}

void StrideCost::add(const Draft &D, const Nest &Code, const std::optional<Strides::Line> &Line, unsigned Weight) {
  FormulaWriter &Math = D.Math;
  Known += Weight * knownCostOf(Line);
  Value *Stride = Line ? D.valueOf(Line->Stride, Code) : nullptr;
  Value *Most = Math.getInt64(CacheLine);
  Formula = Math.CreateAdd(
      Formula, Math.CreateMul(Stride ? Math.lesser(Math.magnitude(Stride), Most) : Most, Math.getInt64(Weight)));
}

bool mayNeedTurning(const Nest &Code) {
  const unsigned Last = Code.K.Signature.Indices.size() - 1;
  return any_of(Code.Touches, [&](const Touch &T) {
    return T.Leaf != abi::none && knownCostOf(Code.Offsets.along(Code.Offsets.of(T.Pointer), Last)) == CacheLine;
  });
}

bool chooseOrder(Draft &D, bool IsAlternative) {
  // The CPU device goes through the indices in the order of the dimensions, and ties are broken by that order.
  if (D.rank() == 1 || (!D.Shared.Rules.UsesGrid && hasMarker(*D.Body, Marker::Place)))
    return false;
  const Nest Code(D.K, *D.Body);
  SmallVector<StrideCost, 3> Costs(D.rank(), StrideCost(D));
  for (const Touch &T : Code.Touches)
    for (const unsigned Dimension : seq(D.rank()))
      Costs[Dimension].add(D, Code, T, Dimension,
                           (T.Writes ? 2 : 1) * (Code.Flow.Loops.getLoopFor(T.block()) ? 16 : 1));

  const StrideCost &Last = Costs.back();
  const auto Best = static_cast<uint32_t>(std::ranges::min_element(Costs, {}, &StrideCost::Known) - Costs.begin());
  const auto IsClearlyBetter = [&] { return 4 * Costs[Best].Known < 3 * Last.Known; };
  // Where all strides are launch values, as in a strided view, the first index is the likely alternative.
  const bool IsOpen =
      IsAlternative &&
      all_of(Costs,
             [&](const StrideCost &Cost) {
               return Cost.Known == Last.Known && Cost.Known % CacheLine == 0 && !isa<Constant>(Cost.Formula);
             }) &&
      Code.Flow.Loops.empty();
  if (!IsClearlyBetter() && !IsOpen)
    return false;
  if (IsAlternative)
    D.Pays = D.Math.CreateICmpULT(Costs[Best].Formula, Last.Formula);
  sort(D.Order, [&](uint32_t A, uint32_t B) {
    return std::pair(AbsoluteDifference(A, Best), B) > std::pair(AbsoluteDifference(B, Best), A);
  });
  D.Shared.tell({Remark::Kind::Turned});
  return true;
}

Value *leadOfRows(const Draft &D) {
  const Nest Code(D.K, *D.Body);
  const uint32_t Fastest = D.Order.back();
  for (const Touch &T : Code.Touches) {
    const auto Along =
        T.Where == Memory::Written && T.Writes ? Code.Offsets.along(Code.Offsets.of(T.Pointer), Fastest) : std::nullopt;
    if (!Along || T.Size == 0 || Along->Stride != Polynomial::of(T.Size))
      continue;
    Value *Offset = D.Math.getInt64(0); // It leaves out the array's address and the other indices.
    for (const auto &[Factors, Coefficient] : Along->Rest.Terms)
      if (Value *Term = D.valueOf(Polynomial::of(Coefficient, Factors), Code))
        Offset = D.Math.CreateAdd(Offset, Term);
    return D.Math.CreateAdd(D.Math.CreateUDiv(Offset, D.Math.getInt64(T.Size)), D.firstOf(Fastest));
  }
  return D.firstOf(Fastest);
}

} // namespace ferry
