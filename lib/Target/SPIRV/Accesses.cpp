// Turns each access of memory into ones that OpenCL defines: of a whole number of the usual size, at an address that is
// a multiple of that size. The back end would widen a load of 3 bytes to 4.

#include "Target/SPIRV/Legalize.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry::spirv {

static constexpr uint64_t WidestAccess = sizeof(uint64_t);

/// LLVM's own expansion would go byte by byte.
static void expandTransfer(MemIntrinsic &Call) {
  IRBuilder<> Builder(&Call);
  const auto *Copy = dyn_cast<MemTransferInst>(&Call);
  Value *Length = Builder.CreateZExt(Call.getLength(), Builder.getInt64Ty());
  const unsigned Zeros = computeKnownBits(Length, Call.getDataLayout()).countMinTrailingZeros();
  Align Unit = std::min(Call.getDestAlign().valueOrOne(), Align(1U << std::min(Zeros, Log2_64(WidestAccess))));
  if (Copy)
    Unit = std::min(Unit, Copy->getSourceAlign().valueOrOne());
  Type *Word = Builder.getIntNTy(CHAR_BIT * Unit.value());
  const auto Read = [&](Value *Number) -> Value * {
    if (Copy)
      return Builder.CreateLoad(Word, Builder.CreateGEP(Word, Copy->getRawSource(), Number), Call.isVolatile());
    return Builder.CreateMul(Builder.CreateZExt(cast<MemSetInst>(Call).getValue(), Word),
                             Builder.getInt(APInt::getSplat(Word->getIntegerBitWidth(), APInt(CHAR_BIT, 1))));
  };
  const auto Write = [&](Value *Number, Value *Bits) {
    Builder.CreateStore(Bits, Builder.CreateGEP(Word, Call.getRawDest(), Number), Call.isVolatile());
  };

  Value *Count = Builder.CreateLShr(Length, Log2(Unit));
  if (constexpr uint64_t MostInARow = 32;
      isa<ConstantInt>(Count) && cast<ConstantInt>(Count)->getZExtValue() <= MostInARow) {
    SmallVector<Value *> All;
    while (All.size() < cast<ConstantInt>(Count)->getZExtValue())
      All.push_back(Read(Builder.getInt64(All.size())));
    for (const auto &[Number, Bits] : enumerate(All))
      Write(Builder.getInt64(Number), Bits);
    return;
  }
  Instruction *IfAny = SplitBlockAndInsertIfThen(Builder.CreateIsNotNull(Count), Call.getIterator(), false);
  auto [Inside, Number] = SplitBlockAndInsertSimpleForLoop(Count, IfAny->getIterator());
  Builder.SetInsertPoint(Inside);
  if (isa<MemMoveInst>(Call)) {
    const auto Generic = [&](Value *Address) { return Builder.CreateAddrSpaceCast(Address, Builder.getPtrTy()); };
    Number = Builder.CreateSelect(Builder.CreateICmpULT(Generic(Call.getRawDest()), Generic(Copy->getRawSource())),
                                  Number, Builder.CreateAdd(Count, Builder.CreateNot(Number)));
  }
  Write(Number, Read(Number));
}

void expandTransfers(Function &F) {
  for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
    if (auto *Call = dyn_cast<MemIntrinsic>(I)) {
      expandTransfer(*Call);
      Call->eraseFromParent();
    }
}

static void splitAccess(Instruction &I) {
  Type *Held = getLoadStoreType(&I);
  const Align Known = getLoadStoreAlignment(&I);
  const uint64_t Bits = I.getDataLayout().getTypeSizeInBits(Held);
  const uint64_t Bytes = divideCeil(Bits, CHAR_BIT);
  if (Bits == CHAR_BIT * Bytes && isPowerOf2_64(Bytes) && Bytes <= std::min(Known.value(), WidestAccess))
    return setLoadStoreAlignment(&I, Align(Bytes)); // The back end gets large alignments wrong.

  IRBuilder<> Builder(&I);
  Type *Exact = Builder.getIntNTy(Bits);
  Type *All = Builder.getIntNTy(CHAR_BIT * Bytes);
  Value *Whole = isa<LoadInst>(I) ? Constant::getNullValue(All)
                                  : Builder.CreateZExt(Builder.CreateBitOrPointerCast(I.getOperand(0), Exact), All);
  for (uint64_t Done = 0, Size = 0; Done < Bytes; Done += Size) {
    Size = std::min({commonAlignment(Known, Done).value(), bit_floor(Bytes - Done), WidestAccess});
    Type *Piece = Builder.getIntNTy(CHAR_BIT * Size);
    Value *Address = Builder.CreatePtrAdd(getLoadStorePointerOperand(&I), Builder.getInt64(Done));
    if (isa<StoreInst>(I)) {
      Builder.CreateStore(Builder.CreateTrunc(Builder.CreateLShr(Whole, CHAR_BIT * Done), Piece), Address,
                          I.isVolatile());
    } else {
      Value *Loaded = Builder.CreateZExt(Builder.CreateLoad(Piece, Address, I.isVolatile()), All);
      Whole = Builder.CreateOr(Builder.CreateShl(Loaded, CHAR_BIT * Done), Whole);
    }
  }
  if (isa<LoadInst>(I))
    I.replaceAllUsesWith(Builder.CreateBitOrPointerCast(Builder.CreateTrunc(Whole, Exact), Held));
  I.eraseFromParent();
}

void splitAccesses(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isa<LoadInst, StoreInst>(I))
      splitAccess(I);
}

} // namespace ferry::spirv
