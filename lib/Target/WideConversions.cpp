#include "Target/WideConversions.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {

/// Converts the number's leading bits, and scales the result. The last of those bits is set if any later one is, so
/// that the one rounding comes out as it would for the whole number.
static Value *toFloatingPoint(Value *Number, bool IsSigned, Type *Result, IRBuilderBase &Builder) {
  Type *Wide = Number->getType();
  const auto Of = [&](uint64_t Known) { return ConstantInt::get(Wide, Known); };
  // A 16-bit result comes from a `float` that holds its bits exactly.
  const bool IsShort = Result->getScalarSizeInBits() == 16;
  Type *Real = IsShort ? Result->getWithNewType(Builder.getFloatTy()) : Result;
  const fltSemantics &Format = Real->getScalarType()->getFltSemantics();
  const unsigned Digits = APFloat::semanticsPrecision(Format);
  const uint64_t Bias = APFloat::semanticsMaxExponent(Format);

  Value *Size = IsSigned ? Builder.CreateBinaryIntrinsic(Intrinsic::abs, Number, Builder.getFalse()) : Number;
  Value *Shift =
      Builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, Of(Wide->getScalarSizeInBits() - (IsShort ? Digits : 64)),
                                    Builder.CreateBinaryIntrinsic(Intrinsic::ctlz, Size, Builder.getFalse()));
  Value *Leading = Builder.CreateLShr(Size, Shift);
  Leading = Builder.CreateOr(Leading,
                             Builder.CreateZExt(Builder.CreateICmpNE(Builder.CreateShl(Leading, Shift), Size), Wide));

  // The scale is two to the power of the shift, or infinity if that is too large.
  Value *Exponent =
      Builder.CreateBinaryIntrinsic(Intrinsic::umin, Builder.CreateAdd(Shift, Of(Bias)), Of((2 * Bias) + 1));
  Exponent = Builder.CreateTrunc(Exponent, Wide->getWithNewBitWidth(Real->getScalarSizeInBits()));
  Value *Scaled =
      Builder.CreateFMul(Builder.CreateUIToFP(Builder.CreateTrunc(Leading, Wide->getWithNewBitWidth(64)), Real),
                         Builder.CreateBitCast(Builder.CreateShl(Exponent, Digits - 1), Real));
  if (IsSigned)
    Scaled = Builder.CreateSelect(Builder.CreateIsNeg(Number), Builder.CreateFNeg(Scaled), Scaled);
  return Builder.CreateFPTrunc(Scaled, Result);
}

/// A `double` of 2^52 or more equals its significand shifted left. Any smaller one fits a 64-bit conversion.
static Value *toInteger(Value *Number, Type *Wide, IRBuilderBase &Builder) {
  constexpr unsigned FractionBits = 52;
  constexpr uint64_t Bias = 1023;
  constexpr uint64_t LeadingOne = uint64_t{1} << FractionBits;
  Type *Word = Wide->getWithNewBitWidth(64);
  Number = Builder.CreateFPExt(Number, Number->getType()->getWithNewType(Builder.getDoubleTy()));
  Value *Bits = Builder.CreateBitCast(Number, Word);
  Value *Shift = Builder.CreateSub(Builder.CreateAnd(Builder.CreateLShr(Bits, FractionBits), (2 * Bias) + 1),
                                   ConstantInt::get(Word, Bias + FractionBits));
  Value *Digits = Builder.CreateOr(Builder.CreateAnd(Bits, LeadingOne - 1), LeadingOne);
  Value *Large = Builder.CreateShl(Builder.CreateZExt(Digits, Wide), Builder.CreateZExt(Shift, Wide));
  Large = Builder.CreateSelect(Builder.CreateIsNeg(Bits), Builder.CreateNeg(Large), Large);
  return Builder.CreateSelect(Builder.CreateIsNeg(Shift), Builder.CreateSExt(Builder.CreateFPToSI(Number, Word), Wide),
                              Large);
}

void expandWideConversions(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    const bool IsToFloat = isa<SIToFPInst, UIToFPInst>(I);
    if (!IsToFloat && !isa<FPToSIInst, FPToUIInst>(I))
      continue;
    Value *Number = I.getOperand(0);
    if ((IsToFloat ? Number : &I)->getType()->getScalarSizeInBits() <= 64)
      continue;
    IRBuilder<> Builder(&I);
    I.replaceAllUsesWith(IsToFloat ? toFloatingPoint(Number, isa<SIToFPInst>(I), I.getType(), Builder)
                                   : toInteger(Number, I.getType(), Builder));
    I.eraseFromParent();
  }
}

} // namespace ferry
