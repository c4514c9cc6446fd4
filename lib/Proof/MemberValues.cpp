#include "Proof/MemberValues.h"

#include "Kernel/Markers.h"
#include "Target/Matrices.h"

#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

#include <numeric>

using namespace llvm;

namespace ferry {

using Knowledge = MemberValue::Kind;

static unsigned widthOf(const Value *V) {
  return V->getType()->isPointerTy() ? 64 : V->getType()->getIntegerBitWidth();
}

static bool isWord(const Value *V) {
  return V->getType()->isPointerTy() || (V->getType()->isIntegerTy() && widthOf(V) <= 64);
}

static std::optional<APInt> foldBinary(unsigned Opcode, const APInt &A, const APInt &B) {
  if ((Instruction::isIntDivRem(Opcode) && B.isZero()) || (Instruction::isShift(Opcode) && B.uge(A.getBitWidth())))
    return std::nullopt;
  switch (Opcode) { // clang-format off
  case Instruction::Add: return A + B;
  case Instruction::Sub: return A - B;
  case Instruction::Mul: return A * B;
  case Instruction::UDiv: return A.udiv(B);
  case Instruction::SDiv: return A.sdiv(B);
  case Instruction::URem: return A.urem(B);
  case Instruction::SRem: return A.srem(B);
  case Instruction::Shl: return A.shl(B);
  case Instruction::LShr: return A.lshr(B);
  case Instruction::AShr: return A.ashr(B);
  case Instruction::And: return A & B;
  case Instruction::Or: return A | B;
  default: return A ^ B;
  } // clang-format on
}

/// A counter stays one while it is small and not negative.
static MemberValue counterAt(uint64_t Bits, unsigned Width) {
  return Width >= 32 && isUInt<30>(Bits) ? MemberValue{Knowledge::Counter, Bits} : MemberValue();
}

static MemberValue applyBinary(unsigned Opcode, unsigned Width, MemberValue A, MemberValue B) {
  if (Instruction::isCommutative(Opcode) && !B.isExact())
    std::swap(A, B);
  if (!B.isExact())
    return {};
  if (Opcode == Instruction::And ? B.Bits == 0 : Opcode == Instruction::Or && B.Bits == maxUIntN(Width))
    return B;
  const std::optional<APInt> Result =
      A.Is != Knowledge::Unknown ? foldBinary(Opcode, APInt(Width, A.Bits), APInt(Width, B.Bits)) : std::nullopt;
  if (!Result)
    return {};
  const bool TakesRemainder = Opcode == Instruction::URem || Opcode == Instruction::SRem;
  if (A.isExact() || (TakesRemainder && MemberValue::Period % B.Bits == 0) ||
      (Opcode == Instruction::And && B.Bits < 4))
    return MemberValue::exactly(Result->getZExtValue());
  return Opcode == Instruction::Add || Opcode == Instruction::Sub ? counterAt(Result->getZExtValue(), Width)
                                                                  : MemberValue();
}

static MemberValue applyComparison(CmpInst::Predicate Test, unsigned Width, MemberValue A, MemberValue B) {
  if (A.Is == Knowledge::Unknown || B.Is == Knowledge::Unknown)
    return {};
  if (A.isExact() && B.isExact())
    return MemberValue::exactly(ICmpInst::compare(APInt(Width, A.Bits), APInt(Width, B.Bits), Test));
  const auto RangeOf = [&](MemberValue V) {
    const APInt Least(Width, V.Bits);
    return V.isExact() ? ConstantRange(Least) : ConstantRange(Least, APInt::getSignedMinValue(Width));
  };
  for (const bool Holds : {true, false})
    if (RangeOf(A).icmp(Holds ? Test : CmpInst::getInversePredicate(Test), RangeOf(B)))
      return MemberValue::exactly(Holds);
  return {};
}

static MemberValue applySelect(MemberValue Condition, MemberValue A, MemberValue B) {
  if (Condition.isExact())
    return Condition.Bits != 0 ? A : B;
  return A == B ? A : MemberValue();
}

static MemberValue applyCast(const Instruction &I, MemberValue A) {
  if (!A.isExact())
    return A.Is == Knowledge::Counter ? counterAt(A.Bits, widthOf(&I)) : A;
  const APInt Before(widthOf(I.getOperand(0)), A.Bits);
  return MemberValue::exactly(
      (isa<SExtInst>(I) ? Before.sextOrTrunc(widthOf(&I)) : Before.zextOrTrunc(widthOf(&I))).getZExtValue());
}

MemberValues::MemberValues(ArrayRef<uint32_t> Team, const MatrixUnits *Units)
    : Team(Team), Units(Units), Members(std::reduce(Team.begin(), Team.end(), size_t{1}, std::multiplies())) {}

size_t MemberValues::strideOf(size_t Dimension) const {
  return std::reduce(Team.begin() + Dimension + 1, Team.end(), size_t{1}, std::multiplies());
}

uint64_t MemberValues::addressOf(const Value *Variable) {
  return Addresses.try_emplace(Variable, (Addresses.size() + 1) * BetweenVariables).first->second;
}

MemberValues::List &MemberValues::of(const Value *V) {
  std::unique_ptr<List> &Known = Lists[V];
  if (Known)
    return *Known;
  MemberValue Common;
  if (const auto *Number = dyn_cast<ConstantInt>(V); Number && isWord(V)) {
    Common = MemberValue::exactly(Number->getZExtValue());
  } else if (isa<Constant>(V) && V->getType()->isPointerTy()) {
    APInt Offset(64, 0);
    const DataLayout Layout;
    if (const auto *Variable = dyn_cast<GlobalVariable>(V->stripAndAccumulateConstantOffsets(Layout, Offset, true)))
      Common = MemberValue::exactly(addressOf(Variable) + Offset.getZExtValue());
  }
  return *(Known = std::make_unique<List>(Members, Common));
}

bool MemberValues::follows(const Instruction &I) {
  const bool IsSame = is_contained({Marker::Uniform, Marker::Permuted, Marker::Seat, Marker::Unchecked}, markerOf(&I));
  return isWord(&I) &&
         (IsSame ||
          (isa<BinaryOperator, CastInst, FreezeInst, ICmpInst, SelectInst, GetElementPtrInst, MinMaxIntrinsic, PHINode>(
               I) &&
           isWord(I.getOperand(0))));
}

/// An index depends on the team, but its remainder under the team's size does not.
std::optional<MemberValues::List> MemberValues::placeInTeam(const Instruction &I) const {
  const auto *Divisor = I.getOpcode() == Instruction::URem ? dyn_cast<ConstantInt>(I.getOperand(1)) : nullptr;
  if (!Divisor || !isMarker(I.getOperand(0), Marker::Index))
    return std::nullopt;
  const size_t Dimension = constantArgument(I.getOperand(0), 0);
  if (Divisor->isZero() || Team[Dimension] % Divisor->getZExtValue() != 0)
    return std::nullopt;
  const size_t Stride = strideOf(Dimension);
  List Places;
  for (const size_t Rank : seq(Members))
    Places.push_back(MemberValue::exactly(Rank / Stride % Divisor->getZExtValue()));
  return Places;
}

void MemberValues::compute(const Instruction &I, const std::vector<bool> &Active) {
  List &Result = of(&I);
  if (std::optional<List> Places = placeInTeam(I)) {
    Result = std::move(*Places);
    return;
  }
  SmallVector<const List *, 3> Operands;
  for (const Value *Operand : I.operands())
    Operands.push_back(&of(Operand));
  SmallMapVector<Value *, APInt, 4> Subscripts;
  APInt Offset(64, 0);
  if (const auto *Step = dyn_cast<GEPOperator>(&I)) {
    [[maybe_unused]] const bool IsFixed = Step->collectOffset(I.getDataLayout(), 64, Subscripts, Offset);
    assert(IsFixed && "no kernel has scalable vectors");
  }
  const unsigned Width = widthOf(I.getOperand(0));
  for (const size_t Rank : seq(Members)) {
    if (!Active[Rank])
      continue;
    const auto At = [&](unsigned Number) { return (*Operands[Number])[Rank]; };
    MemberValue &Own = Result[Rank];
    if (isa<BinaryOperator>(I)) {
      Own = applyBinary(I.getOpcode(), Width, At(0), At(1));
    } else if (const auto *Test = dyn_cast<ICmpInst>(&I)) {
      Own = applyComparison(Test->getPredicate(), Width, At(0), At(1));
    } else if (isa<SelectInst>(I)) {
      Own = applySelect(At(0), At(1), At(2));
    } else if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
      Own = applySelect(applyComparison(Extreme->getPredicate(), Width, At(0), At(1)), At(0), At(1));
    } else if (isa<GetElementPtrInst>(I)) {
      Own = applyBinary(Instruction::Add, 64, At(0), MemberValue::exactly(Offset.getZExtValue()));
      for (const auto &[Subscript, Scale] : Subscripts) {
        const MemberValue Number = of(Subscript)[Rank];
        const uint64_t Bytes = SignExtend64(Number.Bits, widthOf(Subscript)) * Scale.getZExtValue();
        Own = Own.isExact() && Number.isExact() ? MemberValue::exactly(Own.Bits + Bytes) : MemberValue();
      }
    } else if (isMarker(&I, Marker::Seat)) {
      IRBuilder<> Folder(I.getContext());
      Own = Units && At(0).isExact() ? of(Units->seatOf(Folder, Folder.getInt32(At(0).Bits))).front() : MemberValue();
    } else {
      Own = applyCast(I, At(0));
    }
  }
}

} // namespace ferry
