#include "Writes/Values.h"

#include "Kernel/Access.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace ferry {

static bool isArithmetic(const Instruction &I) {
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, FreezeInst>(I) ||
         (isa<IntrinsicInst>(I) && isSafeToSpeculativelyExecute(&I));
}

static bool followsFromMarkers(const Value *V, bool AllowsIndices, bool AllowsLoads = false) {
  SmallSetVector<const Value *, 16> Seen;
  Seen.insert(V);
  for (size_t Next = 0; Next < Seen.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    const Value *Part = Seen[Next];
    if (isa<Constant>(Part) || isMarker(Part, Marker::Value) || (AllowsIndices && isMarker(Part, Marker::Index)))
      continue;
    const auto *I = dyn_cast<Instruction>(Part);
    if (!I || (!isArithmetic(*I) && (!AllowsLoads || !isa<LoadInst>(I))))
      return false;
    Seen.insert_range(I->operand_values());
  }
  return true;
}

bool isUniform(const Value *V) { return followsFromMarkers(V, /*AllowsIndices=*/false); }
bool isUniformButForLoads(const Value *V) {
  return followsFromMarkers(V, /*AllowsIndices=*/false, /*AllowsLoads=*/true);
}
bool isRegular(const Value *V) { return followsFromMarkers(V, /*AllowsIndices=*/true); }

static Value *recompute(Value *V, IRBuilderBase &Builder, DenseMap<Value *, Value *> &Copies) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return V;
  if (Value *Known = Copies.lookup(V))
    return Known;
  Instruction *Copy = I->clone();
  for (Use &Operand : Copy->operands())
    Operand = recompute(Operand, Builder, Copies);
  Copy->setDebugLoc({});
  return Copies[V] = Builder.Insert(Copy);
}

Value *recompute(Value *Regular, IRBuilderBase &Builder) {
  DenseMap<Value *, Value *> Copies;
  return recompute(Regular, Builder, Copies);
}

static bool isSameValue(Value *A, Value *B, const KernelArguments &Arguments, int &EffortLeft) {
  auto *First = dyn_cast<Instruction>(A);
  auto *Second = dyn_cast<Instruction>(B);
  if (A == B || !First || !Second || --EffortLeft < 0)
    return A == B;
  const std::optional<uint32_t> Leaf = isa<LoadInst>(First) ? Arguments.onlyLeafOf(*First) : std::nullopt;
  const bool IsRepeatable =
      Leaf ? !Arguments.Leaves[*Leaf].written && !First->isAtomic()
           : isArithmetic(*First) || (isa<CallInst>(First) && cast<CallInst>(First)->doesNotAccessMemory());
  return IsRepeatable && First->isSameOperationAs(Second) &&
         all_of(zip(First->operand_values(), Second->operand_values()), [&](const auto &Pair) {
           return isSameValue(std::get<0>(Pair), std::get<1>(Pair), Arguments, EffortLeft);
         });
}

bool isSameValue(Value *A, Value *B, const KernelArguments &Arguments) {
  int EffortLeft = 1000; // Expressions share their parts, so the work could grow exponentially.
  return isSameValue(A, B, Arguments, EffortLeft);
}

Value *factOfLaunch(Kernel &K, abi::ValueKind Kind, uint32_t Source, IRBuilderBase &Builder) {
  return createMarker(Builder, Marker::Value, Builder.getInt64Ty(),
                      Builder.getInt32(K.Arguments.addValue({.kind = Kind, .source = Source})));
}

static Value *indexIn(uint32_t Dimension, IRBuilderBase &Builder) {
  return createMarker(Builder, Marker::Index, Builder.getInt64Ty(), Builder.getInt32(Dimension));
}

Value *placeInSerialOrder(Kernel &K, IRBuilderBase &Builder) {
  Value *Place = nullptr;
  for (uint32_t Dimension = 0; Dimension < K.Signature.Indices.size(); ++Dimension) {
    Value *Index = indexIn(Dimension, Builder);
    Value *Along = Builder.CreateSub(Index, factOfLaunch(K, abi::ValueKind::begin, Dimension, Builder));
    Place = Place
                ? Builder.CreateAdd(
                      Builder.CreateMul(Place, factOfLaunch(K, abi::ValueKind::index_count, Dimension, Builder)), Along)
                : Along;
  }
  return Place;
}

Value *isLastIndex(Kernel &K, IRBuilderBase &Builder) {
  Value *IsLast = nullptr;
  for (uint32_t Dimension = 0; Dimension < K.Signature.Indices.size(); ++Dimension) {
    Value *Next = Builder.CreateAdd(indexIn(Dimension, Builder), Builder.getInt64(1));
    Value *Ends = Builder.CreateICmpEQ(Next, factOfLaunch(K, abi::ValueKind::end, Dimension, Builder));
    IsLast = IsLast ? Builder.CreateAnd(IsLast, Ends) : Ends;
  }
  return IsLast;
}

} // namespace ferry
