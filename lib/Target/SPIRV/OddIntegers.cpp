// Keeps integers of unusual widths in words of 64 bits, the lowest first. The spare bits of the last word are zero.
// Such integers come from `__int128`, `_BitInt` and bit-fields, and from the optimiser. The back end would abort on a
// wide one, and let a narrow one keep bits that it should lose.

#include "Target/SPIRV/Builtins.h"
#include "Target/SPIRV/Legalize.h"
#include "Target/SPIRV/Retyping.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/IntegerDivision.h"

using namespace llvm;

namespace ferry::spirv {
namespace {

constexpr unsigned WordBits = 64;

class IntegerSplitter final : public Retyping {
public:
  using Retyping::Retyping;

private:
  static unsigned wordsIn(const Type *Whole) { return divideCeil(Whole->getIntegerBitWidth(), WordBits); }
  static unsigned spareBitsIn(const Type *Whole) { return (wordsIn(Whole) * WordBits) - Whole->getIntegerBitWidth(); }
  Value *zero() { return Builder.getInt64(0); }
  Value *bit(Value *Truth) { return Builder.CreateZExt(Truth, Builder.getInt64Ty()); }

  /// The words of an integer of any width. If it is signed, its spare bits are copies of its sign.
  Parts wordsOf(Value *Whole, bool IsSigned) {
    if (!changes(Whole->getType()))
      return {Builder.CreateIntCast(Whole, Builder.getInt64Ty(), IsSigned)};
    Parts Words = partsOf(Whole);
    if (const unsigned Spare = spareBitsIn(Whole->getType()); IsSigned && Spare != 0)
      Words.back() = Builder.CreateAShr(Builder.CreateShl(Words.back(), Spare), Spare);
    return Words;
  }

  /// What lies above the last word.
  Value *fillOf(const Parts &Words, bool IsSigned) {
    return IsSigned ? Builder.CreateAShr(Words.back(), WordBits - 1) : zero();
  }

  /// Cuts or extends words to the parts of an integer of any width.
  Parts fit(Parts Words, Type *Whole, bool IsSigned = false) {
    if (!changes(Whole))
      return {Builder.CreateTrunc(Words.front(), Whole)};
    Words.resize(wordsIn(Whole), fillOf(Words, IsSigned));
    Words.back() = Builder.CreateAnd(Words.back(), UINT64_MAX >> spareBitsIn(Whole));
    return Words;
  }

  Parts add(const Parts &A, const Parts &B, Value *Carry) {
    Parts Sum;
    for (const auto &[Left, Right] : zip(A, B)) {
      Value *Both = Builder.CreateAdd(Left, Right);
      Sum.push_back(Builder.CreateAdd(Both, Carry));
      Carry = bit(Builder.CreateOr(Builder.CreateICmpULT(Both, Left), Builder.CreateICmpULT(Sum.back(), Both)));
    }
    return Sum;
  }

  Parts multiply(const Parts &A, const Parts &B) {
    Parts Product(A.size(), zero());
    for (size_t Row = 0; Row < A.size(); ++Row) {
      Parts Lows(Row, zero());
      Parts Highs(Row + 1, zero());
      for (Value *Word : ArrayRef(B).drop_back(Row)) {
        Lows.push_back(Builder.CreateMul(A[Row], Word));
        Highs.push_back(callBuiltin(Builder, "mul_hi", Word->getType(), {A[Row], Word}));
      }
      Product = add(add(Product, Lows, zero()), Highs, zero());
    }
    return Product;
  }

  /// Moves whole words first. A word's neighbour then moves in two steps, since a shift by 64 is undefined.
  Parts shift(const Parts &Words, Value *Amount, bool GoesLeft, Value *Fill) {
    const int Count = static_cast<int>(Words.size());
    const int Step = GoesLeft ? -1 : 1;
    Value *Whole = Builder.CreateLShr(Amount, Log2_32(WordBits));
    const auto MovedTo = [&](int Place) {
      Value *Chosen = Fill;
      for (int Distance = 0, From = Place; From >= 0 && From < Count; ++Distance, From += Step)
        Chosen = Builder.CreateSelect(Builder.CreateICmpEQ(Whole, Builder.getInt64(Distance)), Words[From], Chosen);
      return Chosen;
    };
    const Instruction::BinaryOps Along = GoesLeft ? Instruction::Shl : Instruction::LShr;
    const Instruction::BinaryOps Against = GoesLeft ? Instruction::LShr : Instruction::Shl;
    Value *Bits = Builder.CreateAnd(Amount, WordBits - 1);
    Parts Result;
    for (int Place = 0; Place < Count; ++Place) {
      Value *Entering = Builder.CreateBinOp(Against, MovedTo(Place + Step), Builder.getInt64(1));
      Result.push_back(Builder.CreateOr(Builder.CreateBinOp(Along, MovedTo(Place), Bits),
                                        Builder.CreateBinOp(Against, Entering, Builder.CreateXor(Bits, WordBits - 1))));
    }
    return Result;
  }

  Parts compute(Instruction::BinaryOps Operation, Value *Left, Value *Right) {
    const bool IsSigned = is_contained({Instruction::AShr, Instruction::SDiv, Instruction::SRem}, Operation);
    const Parts A = wordsOf(Left, IsSigned);
    Parts B = wordsOf(Right, IsSigned && !Instruction::isShift(Operation));
    if (A.size() == 1 || Instruction::isBitwiseLogicOp(Operation)) {
      for (auto [First, Second] : zip(A, B))
        Second = Builder.CreateBinOp(Operation, First, Second);
      return B;
    }
    if (Instruction::isShift(Operation))
      return shift(A, B.front(), /*GoesLeft=*/Operation == Instruction::Shl, fillOf(A, IsSigned));
    if (Operation == Instruction::Mul)
      return multiply(A, B);
    if (Operation == Instruction::Add)
      return add(A, B, zero());
    assert(Operation == Instruction::Sub && "wide divisions have been written out");
    for (Value *&Word : B)
      Word = Builder.CreateNot(Word);
    return add(A, B, Builder.getInt64(1));
  }

  /// The highest words that differ decide. Only the last word has a sign.
  Value *compare(const ICmpInst &Test) {
    const Parts A = wordsOf(Test.getOperand(0), Test.isSigned());
    const Parts B = wordsOf(Test.getOperand(1), Test.isSigned());
    Value *Result = Builder.getInt1(Test.isTrueWhenEqual());
    for (const auto &[Place, Left, Right] : enumerate(A, B)) {
      const CmpInst::Predicate Own = Place + 1 == A.size() ? Test.getPredicate() : Test.getUnsignedPredicate();
      Result = Builder.CreateSelect(Builder.CreateICmpEQ(Left, Right), Result, Builder.CreateICmp(Own, Left, Right));
    }
    return Result;
  }

  Value *countBits(const IntrinsicInst &Call) {
    const Intrinsic::ID Which = Call.getIntrinsicID();
    if (!is_contained({Intrinsic::ctpop, Intrinsic::ctlz, Intrinsic::cttz}, Which))
      refuse(Call);
    Parts Words = partsOf(Call.getArgOperand(0));
    const unsigned Spare = spareBitsIn(Call.getType());
    if (Which == Intrinsic::cttz) {
      Words.back() = Builder.CreateOr(Words.back(), ~(UINT64_MAX >> Spare));
      std::ranges::reverse(Words);
    }
    Value *Count = zero();
    for (Value *Word : Words)
      Count = Which == Intrinsic::ctpop
                  ? Builder.CreateAdd(Builder.CreateUnaryIntrinsic(Which, Word), Count)
                  : Builder.CreateAdd(Builder.CreateBinaryIntrinsic(Which, Word, Builder.getFalse()),
                                      Builder.CreateSelect(Builder.CreateIsNull(Word), Count, zero()));
    return Builder.CreateSub(Count, Builder.getInt64(Which == Intrinsic::ctlz ? Spare : 0));
  }

  [[nodiscard]] bool changes(Type *Whole) const override {
    return Whole->isIntegerTy() && !is_contained({1U, 8U, 16U, 32U, 64U}, Whole->getIntegerBitWidth());
  }

  Parts split(Constant &Whole) override {
    const APInt Bits = Whole.getUniqueInteger().zext(wordsIn(Whole.getType()) * WordBits);
    Parts Words;
    for (unsigned First = 0; First < Bits.getBitWidth(); First += WordBits)
      Words.push_back(Builder.getInt(Bits.extractBits(WordBits, First)));
    return Words;
  }

  Parts rewrite(Instruction &I) override {
    if (const auto *Test = dyn_cast<ICmpInst>(&I))
      return {compare(*Test)};
    if (const auto *Operation = dyn_cast<BinaryOperator>(&I))
      return fit(compute(Operation->getOpcode(), I.getOperand(0), I.getOperand(1)), I.getType());
    if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
      return fit({countBits(*Call)}, I.getType());
    const auto *Cast = dyn_cast<CastInst>(&I);
    if (!Cast)
      refuse(I);
    const bool IsSigned = isa<SExtInst, SIToFPInst, FPToSIInst>(I);
    if (!Cast->getSrcTy()->isIntegerTy())
      return fit({Builder.CreateCast(Cast->getOpcode(), I.getOperand(0), Builder.getInt64Ty())}, I.getType(), IsSigned);
    const Parts Words = wordsOf(I.getOperand(0), IsSigned);
    if (I.getType()->isIntegerTy())
      return fit(Words, I.getType(), IsSigned);
    assert((Words.size() == 1 || isa<IntToPtrInst>(I)) && "wide conversions have been written out");
    return {Builder.CreateCast(Cast->getOpcode(), Words.front(), I.getType())};
  }
};

} // namespace

void splitOddIntegers(Function &F) {
  for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
    if (I->isIntDivRem() && I->getType()->getIntegerBitWidth() > WordBits) {
      auto *Division = cast<BinaryOperator>(I);
      is_contained({Instruction::SDiv, Instruction::UDiv}, Division->getOpcode()) ? expandDivision(Division)
                                                                                  : expandRemainder(Division);
    }
  IntegerSplitter(F).run();
}

} // namespace ferry::spirv
