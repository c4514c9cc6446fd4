#include "Loops/Draft.h"

#include "Kernel/Markers.h"

#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

void Workshop::tellSchedule(Remark::Kind Which, const Loop *About, const Value *IsLegal) {
  tell({Which}, About);
  if (IsLegal != Math.getTrue())
    tell({Remark::Kind::DependsOnLaunch}, About);
}

void Workshop::tell(LoopNote What, const Loop *About) {
  Remark New{.TheKind = What.Kind};
  if (What.Leaf != abi::none)
    New.Subject = K.Signature.spell(K.Arguments.Leaves[What.Leaf].name);
  if (About)
    New.Where = Files.chainOf(*(About->getLoopLatch() ? About->getLoopLatch() : About->getHeader())->getTerminator());
  const auto Key = [](const Remark &R) {
    const SourceFrame *Frame = userFrame(R.Where);
    return std::tuple(R.TheKind, R.Subject,
                      Frame ? std::tuple(Frame->File, Frame->Line, Frame->Column)
                            : std::tuple<std::string, unsigned, unsigned>());
  };
  if (none_of(Remarks, [&](const Remark &Old) { return Key(Old) == Key(New); }))
    Remarks.push_back(std::move(New));
}

Function *copyOf(Function &F) {
  ValueToValueMapTy Map;
  return CloneFunction(&F, Map);
}

Draft::Draft(Workshop &Shared, Function *Body)
    : Shared(Shared), K(Shared.K), Math(Shared.Math), Body(Body),
      Order(to_vector(seq<uint32_t>(K.Signature.Indices.size()))), IsLegal(Math.getTrue()), Pays(Math.getTrue()) {
  // A form may load ahead within a leaf's part. A level has none if its rows are in several places on the device.
  for (const auto &[Number, Leaf] : enumerate(K.Arguments.Leaves))
    if (Leaf.is_level() && !Leaf.is_only_followed)
      IsLegal = Math.CreateAnd(IsLegal, Math.CreateIsNotNull(Math.fact(abi::ValueKind::part_size, Number)));
}

Draft::Draft(const Draft &Other, Function &Original)
    : Shared(Other.Shared), K(Other.K), Math(Other.Math), Body(copyOf(Original)), Order(Other.Order),
      Extents(Other.Extents), IsLegal(Other.IsLegal), Pays(Other.Pays) {}

Draft::~Draft() {
  if (Body->use_empty())
    Body->eraseFromParent();
}

Form &Draft::addForm(StringRef Name, std::optional<abi::Mapping> Mapping) {
  eraseDeadCode(*Body);
  Function *Thread = copyOf(*K.Code.Thread);
  K.Code.Body->replaceUsesWithIf(Body, [&](Use &U) { return cast<Instruction>(U.getUser())->getFunction() == Thread; });

  Form &Made = K.Forms.emplace_back(
      Form{.Name = Name, .Code = {.Thread = Thread, .Body = Body}, .Mapping = Mapping, .OfRows = Shared.Rules.OfRows});
  Made.Record.order.assign(Order.begin(), Order.end());
  for (Value *Extent : Extents)
    Made.Record.extents.push_back(Math.store(Extent, Made));
  Made.Record.is_legal = Math.store(IsLegal, Made);
  Made.Record.pays = Math.store(Pays, Made);
  return Made;
}

void Draft::assumeEntered(const Loop &L) {
  BranchInst *Guard = guardOf(L);
  if (Value *Formula = Guard ? Math.of(Guard->getCondition()) : nullptr) {
    const bool EntersIfTrue = Guard->getSuccessor(0) == L.getLoopPreheader();
    IsLegal = Math.CreateAnd(IsLegal, Math.CreateICmpEQ(Formula, Math.getInt64(EntersIfTrue)));
    Guard->setCondition(Math.getInt1(EntersIfTrue));
  }
}

SmallVector<uint32_t, 3> Draft::orderInARow() const {
  SmallVector<uint32_t, 3> InARow = Order;
  if (hasMarker(*Body, Marker::Place))
    sort(InARow);
  return InARow;
}

Value *Draft::firstOf(unsigned Dimension) const {
  return Dimension < K.Signature.Indices.size() ? Math.fact(abi::ValueKind::begin, Dimension) : Math.getInt64(0);
}

Value *Draft::countOf(unsigned Dimension) const {
  const size_t Own = K.Signature.Indices.size();
  return Dimension < Own ? Math.fact(abi::ValueKind::index_count, Dimension) : Extents[Dimension - Own];
}

Value *Draft::countOf(ArrayRef<uint32_t> Dimensions) const {
  Value *Count = Math.getInt64(1);
  for (const uint32_t Dimension : Dimensions)
    Count = Math.CreateMul(Count, countOf(Dimension));
  return Count;
}

Value *Draft::valueOf(const Polynomial &P, const Nest &In) const {
  Value *Sum = Math.getInt64(0);
  for (const auto &[Factors, Coefficient] : P.Terms) {
    Value *Term = Math.getInt64(Coefficient);
    for (const unsigned Number : Factors) {
      Value *Factor = Math.of(In.Offsets.factor(Number));
      if (!Factor)
        return nullptr;
      Term = Math.CreateMul(Term, Factor);
    }
    Sum = Math.CreateAdd(Sum, Term);
  }
  return Math.CreateSExt(Math.CreateTrunc(Sum, Math.getInt32Ty()), Math.getInt64Ty());
}

std::pair<Value *, Value *> Draft::rangeOf(Polynomial P, const Nest &In) const {
  Value *Least = Math.getInt64(0);
  Value *Most = Least;
  for (const uint32_t Dimension : Order) {
    const std::optional<Strides::Line> Along = In.Offsets.along(P, Dimension);
    Value *Stride = Along ? valueOf(Along->Stride, In) : nullptr;
    if (!Along || !Stride)
      return {};
    P = Along->Rest;
    Value *AtFirst = Math.CreateMul(Stride, firstOf(Dimension));
    Value *Way = Math.CreateMul(Stride, Math.CreateSub(countOf(Dimension), Math.getInt64(1)));
    Value *Falls = Math.CreateICmpSLT(Stride, Math.getInt64(0));
    Least = Math.CreateAdd(Math.CreateAdd(Least, AtFirst), Math.CreateSelect(Falls, Way, Math.getInt64(0)));
    Most = Math.CreateAdd(Math.CreateAdd(Most, AtFirst), Math.CreateSelect(Falls, Math.getInt64(0), Way));
  }
  Value *Rest = valueOf(P, In);
  return Rest ? std::pair(Math.CreateAdd(Least, Rest), Math.CreateAdd(Most, Rest)) : std::pair<Value *, Value *>();
}

Value *Draft::mostOf(const CountedLoop &Counted, const Nest &In, Value *Shift) const {
  Value *Last = Counted.Last;
  if (Value *Exact = Shift ? nullptr : Math.of(Last))
    return Exact;
  const Polynomial Start = Shift ? In.Offsets.of(Shift) : Polynomial();
  const auto [LeastStart, MostStart] = rangeOf(Start, In);
  const auto [Least, Most] = rangeOf(Start + In.Offsets.of(Counted.usualLast()), In);
  Value *AtFirst = Math.of(Last, [&](unsigned Dimension) { return firstOf(Dimension); });
  Value *AtLast = Math.of(Last, [&](unsigned Dimension) {
    return Math.CreateAdd(firstOf(Dimension), Math.CreateSub(countOf(Dimension), Math.getInt64(1)));
  });
  if (!Least || !LeastStart || !AtFirst || !AtLast)
    return nullptr;

  // A polynomial has only the low 32 bits. The counts at both ends show whether those are all.
  Value *Bound = Math.CreateSelect(Math.CreateICmpSLT(Most, MostStart), MostStart, Most);
  Value *Limit = Math.getInt64(1 << 30);
  Value *Holds =
      Math.CreateAnd({Math.CreateICmpULT(Math.magnitude(Least), Limit), Math.CreateICmpULT(Bound, Limit),
                      Math.CreateICmpULT(LeastStart, Limit), Math.CreateICmpULE(Math.greater(AtFirst, AtLast), Bound)});
  return Math.CreateSelect(Holds, Bound, Math.getInt64(uint64_t{1} << 32));
}

Value *Draft::bytesTouchedBy(const Loop &L, const Nest &In) const {
  SmallSetVector<uint32_t, 4> Leaves;
  for (const Touch &T : In.touchesIn(L))
    if (T.Leaf != abi::none)
      Leaves.insert(T.Leaf);
  Value *Most = Math.getInt64(0);
  for (const uint32_t Leaf : Leaves)
    Most = Math.greater(Most, Math.fact(abi::ValueKind::part_size, Leaf));
  return Most;
}

} // namespace ferry
