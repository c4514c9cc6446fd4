// Writes out intrinsics as plain arithmetic.

#include "Target/SPIRV/Legalize.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

class IntrinsicExpander {
public:
  explicit IntrinsicExpander(IntrinsicInst &Call)
      : Call(Call), Builder(&Call), A(Call.getArgOperand(0)), B(Call.arg_size() > 1 ? Call.getArgOperand(1) : nullptr),
        Own(A->getType()), Width(Own->getScalarSizeInBits()) {}

  /// Returns null if the intrinsic is to stay.
  Value *expand() {
    if (const auto *Extreme = dyn_cast<MinMaxIntrinsic>(&Call))
      return Builder.CreateSelect(Builder.CreateICmp(Extreme->getPredicate(), A, B), A, B);
    if (const auto *Order = dyn_cast<CmpIntrinsic>(&Call))
      return Builder.CreateSub(Builder.CreateZExt(Builder.CreateICmp(Order->getGTPredicate(), A, B), Call.getType()),
                               Builder.CreateZExt(Builder.CreateICmp(Order->getLTPredicate(), A, B), Call.getType()));
    if (const auto *Checked = dyn_cast<BinaryOpIntrinsic>(&Call))
      return withOverflow(*Checked);
    switch (Call.getIntrinsicID()) {
    case Intrinsic::abs:
      return Builder.CreateSelect(Builder.CreateIsNeg(A), Builder.CreateNeg(A), A);
    case Intrinsic::fshl:
    case Intrinsic::fshr:
      return funnelShift();
    case Intrinsic::bswap:
      return reverse(CHAR_BIT);
    case Intrinsic::bitreverse:
      return reverse(1);
    case Intrinsic::is_fpclass:
      return isOfClass(static_cast<FPClassTest>(cast<ConstantInt>(B)->getZExtValue()));
    case Intrinsic::minimum:
    case Intrinsic::minimumnum:
      return extreme(/*IsLeast=*/true);
    case Intrinsic::maximum:
    case Intrinsic::maximumnum:
      return extreme(/*IsLeast=*/false);
    case Intrinsic::lround:
    case Intrinsic::llround:
      return Builder.CreateFPToSI(Builder.CreateUnaryIntrinsic(Intrinsic::round, A), Call.getType());
    case Intrinsic::lrint:
    case Intrinsic::llrint:
      return Builder.CreateFPToSI(Builder.CreateUnaryIntrinsic(Intrinsic::rint, A), Call.getType());
    case Intrinsic::fptosi_sat:
    case Intrinsic::fptoui_sat:
      return saturate(/*IsSigned=*/Call.getIntrinsicID() == Intrinsic::fptosi_sat);
    case Intrinsic::ptrmask:
      return Builder.CreatePtrAdd(
          A, Builder.CreateNeg(Builder.CreateAnd(Builder.CreatePtrToInt(A, B->getType()), Builder.CreateNot(B))));
    case Intrinsic::canonicalize:
    case Intrinsic::arithmetic_fence:
    case Intrinsic::launder_invariant_group:
    case Intrinsic::strip_invariant_group:
      return A;
    default:
      return nullptr;
    }
  }

private:
  Value *number(const APInt &Known) { return Builder.getInt(Known); }
  Value *bitsOf(Value *Real) { return Builder.CreateBitCast(Real, Builder.getIntNTy(Width)); }

  Value *overflows(const BinaryOpIntrinsic &Checked, Value *Result) {
    const bool Adds = Checked.getBinaryOp() == Instruction::Add;
    if (Checked.getBinaryOp() == Instruction::Mul) {
      const auto Widen = [&](Value *V) {
        return Builder.CreateIntCast(V, Builder.getIntNTy(2 * Width), Checked.isSigned());
      };
      return Builder.CreateICmpNE(Builder.CreateMul(Widen(A), Widen(B)), Widen(Result));
    }
    if (!Checked.isSigned())
      return Adds ? Builder.CreateICmpULT(Result, A) : Builder.CreateICmpULT(A, B);
    return Builder.CreateIsNeg(
        Builder.CreateAnd(Builder.CreateXor(A, Result), Builder.CreateXor(Adds ? Result : A, B)));
  }

  Value *withOverflow(const BinaryOpIntrinsic &Checked) {
    Value *Result = Builder.CreateBinOp(Checked.getBinaryOp(), A, B);
    Value *Overflows = overflows(Checked, Result);
    if (isa<WithOverflowInst>(Checked))
      return Builder.CreateInsertValue(Builder.CreateInsertValue(PoisonValue::get(Call.getType()), Result, 0),
                                       Overflows, 1);
    Value *Limit = Checked.isSigned()
                       ? Builder.CreateXor(Builder.CreateAShr(A, Width - 1), APInt::getSignedMaxValue(Width))
                       : ConstantInt::getSigned(Own, Checked.getBinaryOp() == Instruction::Add ? -1 : 0);
    return Builder.CreateSelect(Overflows, Limit, Result);
  }

  /// The other operand moves in two steps, since a shift by the whole width is undefined.
  Value *funnelShift() {
    Value *Amount = Builder.CreateURem(Call.getArgOperand(2), ConstantInt::get(Own, Width));
    Value *Rest = Builder.CreateSub(ConstantInt::get(Own, Width - 1), Amount);
    if (Call.getIntrinsicID() == Intrinsic::fshl)
      return Builder.CreateOr(Builder.CreateShl(A, Amount), Builder.CreateLShr(Builder.CreateLShr(B, 1), Rest));
    return Builder.CreateOr(Builder.CreateLShr(B, Amount), Builder.CreateShl(Builder.CreateShl(A, 1), Rest));
  }

  Value *reverse(unsigned Unit) {
    Value *Result = Constant::getNullValue(Own);
    for (unsigned From = 0; From < Width; From += Unit) {
      Value *Piece = Builder.CreateAnd(Builder.CreateLShr(A, From), APInt::getLowBitsSet(Width, Unit));
      Result = Builder.CreateOr(Builder.CreateShl(Piece, Width - Unit - From), Result);
    }
    return Result;
  }

  /// Each class is a range of the bits, taken as an unsigned number.
  Value *isOfClass(FPClassTest Classes) {
    const fltSemantics &Format = Own->getFltSemantics();
    const APInt Infinity = APFloat::getInf(Format).bitcastToAPInt();
    const APInt Sign = APInt::getSignMask(Width);
    const std::array<std::pair<FPClassTest, APInt>, 7> Starts = {
        {{fcZero, APInt(Width, 0)},
         {fcSubnormal, APInt(Width, 1)},
         {fcNormal, APFloat::getSmallestNormalized(Format).bitcastToAPInt()},
         {fcInf, Infinity},
         {fcSNan, Infinity + 1},
         {fcQNan, APFloat::getQNaN(Format).bitcastToAPInt()},
         {fcNone, Sign}}};
    Value *Result = Builder.getFalse();
    for (const auto &[Range, Next] : zip(Starts, drop_begin(Starts)))
      for (const bool IsNegative : {false, true})
        if (Classes & Range.first & (fcNan | (IsNegative ? fcNegative : fcPositive))) {
          Value *Along = Builder.CreateSub(bitsOf(A), number(IsNegative ? Range.second | Sign : Range.second));
          Result = Builder.CreateOr(Builder.CreateICmpULT(Along, number(Next.second - Range.second)), Result);
        }
    return Result;
  }

  /// These put -0 below 0. The back end would use `fmin` and `fmax`, which need not, and which drop a NaN.
  Value *extreme(bool IsLeast) {
    Value *Result = Builder.CreateSelect(IsLeast ? Builder.CreateFCmpOLT(A, B) : Builder.CreateFCmpOGT(A, B), A, B);
    Value *OfEquals = Builder.CreateBinOp(IsLeast ? Instruction::Or : Instruction::And, bitsOf(A), bitsOf(B));
    Result = Builder.CreateSelect(Builder.CreateFCmpOEQ(A, B), Builder.CreateBitCast(OfEquals, Own), Result);
    Value *Decides = is_contained({Intrinsic::minimum, Intrinsic::maximum}, Call.getIntrinsicID()) ? A : B;
    return Builder.CreateSelect(Builder.CreateFCmpUNO(Decides, Decides), A, Result);
  }

  Value *saturate(bool IsSigned) {
    const unsigned Bits = Call.getType()->getIntegerBitWidth();
    Value *Result = IsSigned ? Builder.CreateFPToSI(A, Call.getType()) : Builder.CreateFPToUI(A, Call.getType());
    for (const bool IsLeast : {true, false}) {
      const APSInt Limit = IsLeast ? APSInt::getMinValue(Bits, !IsSigned) : APSInt::getMaxValue(Bits, !IsSigned);
      APFloat Last(Own->getFltSemantics());
      Last.convertFromAPInt(Limit, IsSigned, RoundingMode::TowardZero);
      Value *IsBeyond =
          Builder.CreateFCmp(IsLeast ? CmpInst::FCMP_OLT : CmpInst::FCMP_OGT, A, ConstantFP::get(Own, Last));
      Result = Builder.CreateSelect(IsBeyond, number(Limit), Result);
    }
    return Builder.CreateSelect(Builder.CreateFCmpUNO(A, A), Builder.getIntN(Bits, 0), Result);
  }

  IntrinsicInst &Call;
  IRBuilder<> Builder;
  Value *A, *B;
  Type *Own;
  unsigned Width;
};

/// Whether it only informs the optimiser. Assembly can be there only if it is empty.
bool isHint(const CallInst &Call) {
  const auto *Known = dyn_cast<IntrinsicInst>(&Call);
  return Call.isInlineAsm() ||
         (Known && (Known->isAssumeLikeIntrinsic() || is_contained({Intrinsic::prefetch, Intrinsic::donothing,
                                                                    Intrinsic::stacksave, Intrinsic::stackrestore},
                                                                   Known->getIntrinsicID())));
}

} // namespace

void expandIntrinsics(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Call = dyn_cast<CallInst>(&I);
    Value *Result = nullptr;
    if (Call && isHint(*Call))
      Result = PoisonValue::get(I.getType());
    else if (isa<IntrinsicInst>(I) && !Call->arg_empty())
      Result = IntrinsicExpander(cast<IntrinsicInst>(I)).expand();
    if (Result) {
      I.replaceAllUsesWith(Result);
      I.eraseFromParent();
    }
  }
}

} // namespace ferry::spirv
