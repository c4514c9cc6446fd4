#include "Loops/Strides.h"

#include "Loops/Rounds.h"
#include "Loops/Slice.h"
#include "Writes/Values.h"

#include "llvm/IR/Operator.h"

#include <numeric>

using namespace llvm;

namespace ferry {

Polynomial Polynomial::of(int64_t Constant, Product Factors) {
  Polynomial P;
  if (Constant != 0)
    P.Terms[std::move(Factors)] = Constant;
  return P;
}

Polynomial Polynomial::operator+(const Polynomial &Other) const {
  Polynomial Sum = *this;
  for (const auto &[Factors, Coefficient] : Other.Terms) {
    int64_t &Own = Sum.Terms[Factors];
    Own = static_cast<int64_t>(static_cast<uint64_t>(Own) + Coefficient);
    if (Own == 0)
      Sum.Terms.erase(Factors);
  }
  return Sum;
}

Polynomial Polynomial::operator*(const Polynomial &Other) const {
  Polynomial Sum;
  for (const auto &[Left, A] : Terms)
    for (const auto &[Right, B] : Other.Terms) {
      Product Both;
      std::ranges::merge(Left, Right, std::back_inserter(Both));
      Sum = Sum + of(static_cast<int64_t>(static_cast<uint64_t>(A) * B), Both);
    }
  return Sum;
}

std::optional<int64_t> Polynomial::constant() const {
  if (Terms.empty())
    return 0;
  return Terms.size() == 1 && Terms.begin()->first.empty() ? std::optional(Terms.begin()->second) : std::nullopt;
}

/// That is so for different members of the structs in one array, whatever their subscripts.
bool Polynomial::keepsApart(uint64_t FirstSize, uint64_t SecondSize) const {
  int64_t Period = 0;
  int64_t Offset = 0;
  for (const auto &[Factors, Coefficient] : Terms)
    if (Factors.empty())
      Offset = Coefficient;
    else
      Period = std::gcd(Period, Coefficient);
  Period = Period != 0 ? Period : int64_t{1} << 32;
  const auto Past = static_cast<uint64_t>(((Offset % Period) + Period) % Period);
  return FirstSize != 0 && SecondSize != 0 && Past >= SecondSize && std::cmp_less_equal(Past + FirstSize, Period);
}

static bool hasLowWord(const Value *V) {
  return V->getType()->isPointerTy() || (V->getType()->isIntegerTy() && V->getType()->getIntegerBitWidth() >= 32);
}

static bool hasWideSubscripts(const Instruction &I) {
  return isa<GetElementPtrInst>(I) && all_of(drop_begin(I.operand_values()), [](const Value *V) {
           return isa<Constant>(V) || V->getType()->isIntegerTy(64);
         });
}

Polynomial Strides::of(Value *V) {
  if (const auto Earlier = Known.find(V); Earlier != Known.end())
    return Earlier->second;
  Polynomial P;
  for (const auto &[Product, Coefficient] : expand(V).Terms)
    P = P + Polynomial::of(IsExact ? Coefficient : static_cast<int32_t>(Coefficient), Product);
  return Known[V] = std::move(P);
}

Value *Strides::compute(const Polynomial &P, Type *Result, IRBuilderBase &Builder) const {
  Value *Sum = Constant::getNullValue(Result);
  for (const auto &[Product, Coefficient] : reverse(P.Terms)) {
    Value *Term = Builder.CreateTrunc(Builder.getInt64(Coefficient), Result);
    for (const unsigned Number : Product)
      Term = Builder.CreateMul(Factors[Number], Term);
    Sum = Builder.CreateAdd(Sum, Term);
  }
  return Sum;
}

Polynomial Strides::expand(Value *V) {
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return Polynomial::of(Number->getValue().sextOrTrunc(64).getSExtValue());
  auto *I = dyn_cast<Instruction>(V);
  const auto Operand = [&](unsigned Number) { return of(I->getOperand(Number)); };
  std::optional<Polynomial> P;
  SmallMapVector<Value *, APInt, 4> Scaled;
  APInt Offset(64, 0);
  if (!I || !hasLowWord(I) || (IsExact && !isa<BinaryOperator>(I) && !hasWideSubscripts(*I))) {
    P = std::nullopt;
  } else if (isa<CastInst, FreezeInst>(I) && hasLowWord(I->getOperand(0))) {
    P = Operand(0);
  } else if (I->getOpcode() == Instruction::Add) {
    P = Operand(0) + Operand(1);
  } else if (I->getOpcode() == Instruction::Sub) {
    P = Operand(0) - Operand(1);
  } else if (I->getOpcode() == Instruction::Mul) {
    P = Operand(0) * Operand(1);
  } else if (auto *By = I->getOpcode() == Instruction::Shl ? dyn_cast<ConstantInt>(I->getOperand(1)) : nullptr) {
    P = Operand(0) * Polynomial::of(static_cast<int64_t>(uint64_t{1} << By->getLimitedValue(63)));
  } else if (isa<GetElementPtrInst>(I) && I->getDataLayout().getIndexTypeSizeInBits(I->getType()) == 64 &&
             cast<GEPOperator>(I)->collectOffset(I->getDataLayout(), 64, Scaled, Offset)) {
    P = Operand(0) + Polynomial::of(Offset.getSExtValue());
    for (const auto &[Subscript, Scale] : Scaled)
      P = *P + (of(Subscript) * Polynomial::of(Scale.getSExtValue()));
  }
  constexpr size_t MostTerms = 16;
  constexpr size_t MostFactors = 6;
  if (P && P->Terms.size() <= MostTerms &&
      all_of(P->Terms, [](const auto &Term) { return Term.first.size() <= MostFactors; }))
    return *P;

  const unsigned Number = find_if(Factors, [&](Value *F) { return isSameValue(F, V, Arguments); }) - Factors.begin();
  if (Number == Factors.size())
    Factors.push_back(V);
  return Polynomial::of(1, {Number});
}

std::optional<Strides::Line> Strides::split(const Polynomial &P, function_ref<bool(Value *)> IsVariable,
                                            function_ref<bool(Value *)> Varies) const {
  Line Parts;
  for (const auto &[Product, Coefficient] : P.Terms) {
    Polynomial::Product Others = Product;
    erase_if(Others, [&](unsigned Number) { return IsVariable(Factors[Number]); });
    if (Others.size() + 1 < Product.size() || any_of(Others, [&](unsigned Number) { return Varies(Factors[Number]); }))
      return std::nullopt;
    Polynomial &Part = Others.size() == Product.size() ? Parts.Rest : Parts.Stride;
    Part = Part + Polynomial::of(Coefficient, Others);
  }
  return Parts;
}

std::optional<Strides::Line> Strides::along(const Polynomial &P, const Loop &L) {
  const auto IsOwn = [&](Value *V) { return isRound(V) && cast<Instruction>(V)->getParent() == L.getHeader(); };
  return split(P, IsOwn, [&](Value *V) { return !isRound(V) && variesIn(V, L); });
}

std::optional<Strides::Line> Strides::along(const Polynomial &P, unsigned Dimension) {
  const auto IsOwn = [&](Value *V) { return isMarker(V, Marker::Index) && constantArgument(V, 0) == Dimension; };
  return split(P, IsOwn, [&](Value *V) { return variesWith(V, Dimension); });
}

bool variesWith(Value *V, unsigned Dimension) {
  return !Slice().add(V, [&](Instruction &I) {
    if (isRound(&I))
      return Slice::Given;
    const bool IsOwn = isMarker(&I, Marker::Index) && constantArgument(&I, 0) == Dimension;
    return IsOwn || isa<PHINode, AllocaInst>(I) ? Slice::Refuse : Slice::Repeat;
  });
}

bool variesIn(Value *V, const Loop &L) {
  return !Slice().add(V, [&](Instruction &I) {
    if (!L.contains(&I))
      return Slice::Given;
    const bool MayChange = I.mayReadOrWriteMemory() && !I.hasMetadata(LLVMContext::MD_invariant_load);
    return isa<PHINode>(I) || MayChange ? Slice::Refuse : Slice::Repeat;
  });
}

} // namespace ferry
