// Keeps floating-point numbers of 16 bits as integers. An operation converts to `float`, and rounds its result back.

#include "Target/SPIRV/Legalize.h"
#include "Target/SPIRV/Retyping.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

class ShortFloatWidener final : public Retyping {
public:
  using Retyping::Retyping;

private:
  // A `_Float16` has 13 bits of fraction fewer than a `float`, and its exponent's bias is smaller by 112.
  static constexpr uint32_t LostBits = 13, Rebias = 112U << 23;
  static constexpr uint32_t HalfSign = 0x8000, HalfInfinity = 0x7c00, LeastNormalHalf = 0x400;
  static constexpr uint32_t FloatInfinity = 0x7f800000;

  Value *word(uint32_t Known) { return Builder.getInt32(Known); }
  Value *bitsOf(Value *Real) { return Builder.CreateBitCast(Real, Builder.getInt32Ty()); }
  Value *floatOf(Value *Bits) { return Builder.CreateBitCast(Bits, Builder.getFloatTy()); }

  Value *widen(Value *Short) {
    if (!changes(Short->getType()))
      return Short;
    Value *Bits = Builder.CreateZExt(partsOf(Short).front(), Builder.getInt32Ty());
    if (Short->getType()->isBFloatTy())
      return floatOf(Builder.CreateShl(Bits, 16));
    Value *Size = Builder.CreateAnd(Bits, HalfSign - 1);
    Value *Moved = Builder.CreateShl(Size, LostBits);
    Value *Subnormal = Builder.CreateFMul(Builder.CreateUIToFP(Size, Builder.getFloatTy()),
                                          ConstantFP::get(Builder.getFloatTy(), 0x1p-24));
    Value *Wide = Builder.CreateSelect(Builder.CreateICmpULT(Size, word(HalfInfinity)),
                                       Builder.CreateAdd(Moved, word(Rebias)), Builder.CreateOr(Moved, FloatInfinity));
    Wide = Builder.CreateSelect(Builder.CreateICmpULT(Size, word(LeastNormalHalf)), bitsOf(Subnormal), Wide);
    return floatOf(Builder.CreateOr(Wide, Builder.CreateShl(Builder.CreateAnd(Bits, HalfSign), 16)));
  }

  /// Makes the last bit odd if the result is inexact, which keeps a second rounding from going the wrong way at a tie.
  Value *roundToOdd(Value *Wide) {
    Value *Nearest = Builder.CreateFPTrunc(Wide, Builder.getFloatTy());
    Value *Size = Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Wide);
    Value *Back = Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Builder.CreateFPExt(Nearest, Wide->getType()));
    const auto Bit = [&](Value *Truth) { return Builder.CreateZExt(Truth, Builder.getInt32Ty()); };
    return floatOf(Builder.CreateOr(Builder.CreateSub(bitsOf(Nearest), Bit(Builder.CreateFCmpOGT(Back, Size))),
                                    Bit(Builder.CreateFCmpONE(Back, Size))));
  }

  /// Rounds to the nearest, and to the even one at a tie.
  Value *dropBits(Value *Bits, unsigned Count) {
    Value *Half =
        Builder.CreateAdd(Builder.CreateAnd(Builder.CreateLShr(Bits, Count), 1), word((1U << (Count - 1)) - 1));
    return Builder.CreateLShr(Builder.CreateAdd(Bits, Half), Count);
  }

  Value *narrow(Value *Wide, Type *Short) {
    Value *Bits = bitsOf(Wide->getType()->isDoubleTy() ? roundToOdd(Wide) : Wide);
    Value *Size = Builder.CreateAnd(Bits, INT32_MAX);
    Value *Result = nullptr;
    if (Short->isBFloatTy()) {
      Result = dropBits(Size, 16);
    } else {
      // The last bit of 0.5 has the value of a subnormal's, so that adding it does the rounding.
      Value *Aligner = ConstantFP::get(Builder.getFloatTy(), 0.5);
      Value *Subnormal = Builder.CreateSub(bitsOf(Builder.CreateFAdd(floatOf(Size), Aligner)), bitsOf(Aligner));
      Result = dropBits(Builder.CreateSub(Size, word(Rebias)), LostBits);
      Result = Builder.CreateSelect(Builder.CreateICmpULT(Result, word(HalfInfinity)), Result, word(HalfInfinity));
      Result = Builder.CreateSelect(Builder.CreateICmpULT(Size, word(Rebias + (LeastNormalHalf << LostBits))),
                                    Subnormal, Result);
    }
    const APInt NaN = APFloat::getQNaN(Short->getFltSemantics()).bitcastToAPInt();
    Result = Builder.CreateSelect(Builder.CreateICmpUGT(Size, word(FloatInfinity)), word(NaN.getZExtValue()), Result);
    return Builder.CreateTrunc(Builder.CreateOr(Result, Builder.CreateAnd(Builder.CreateLShr(Bits, 16), HalfSign)),
                               Builder.getInt16Ty());
  }

  [[nodiscard]] bool changes(Type *Whole) const override { return Whole->is16bitFPTy(); }
  Parts split(Constant &Whole) override { return {Builder.CreateBitCast(&Whole, Builder.getInt16Ty())}; }

  Value *copyWith(Instruction &I, Type *Result, function_ref<Value *(Value *)> Convert) {
    Instruction *Copy = I.clone();
    Copy->mutateType(Result);
    for (Use &Operand : Copy->operands())
      Operand.set(Convert(Operand));
    return Builder.Insert(Copy);
  }

  Parts rewrite(Instruction &I) override {
    const bool IsShort = changes(I.getType());
    const auto Widen = [&](Value *V) { return widen(V); };
    if (isa<BitCastInst>(I))
      return partsOf(I.getOperand(0));
    if (isa<LoadInst, StoreInst>(I))
      return {copyWith(I, IsShort ? Builder.getInt16Ty() : I.getType(), [&](Value *V) { return partsOf(V).front(); })};
    if (isa<FPExtInst>(I))
      return {Builder.CreateFPExt(widen(I.getOperand(0)), I.getType())};
    Type *Result = IsShort ? Builder.getFloatTy() : I.getType();
    Value *Wide = nullptr;
    if (isa<FPTruncInst>(I))
      Wide = I.getOperand(0);
    else if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
      Wide = Builder.CreateIntrinsic(Result, Call->getIntrinsicID(), map_to_vector(Call->args(), Widen));
    else
      Wide = copyWith(I, Result, Widen);
    return {IsShort ? narrow(Wide, I.getType()) : Wide};
  }
};

} // namespace

void widenShortFloats(Function &F) { ShortFloatWidener(F).run(); }

} // namespace ferry::spirv
