#include "Target/Matrices.h"

#include "Kernel/Code.h"
#include "Kernel/Markers.h"
#include "Target/Target.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

/// Leaves the builder in a loop of that many rounds, which is not unrolled, and returns the round's number.
static Value *enterLoop(IRBuilderBase &Builder, unsigned Rounds) {
  const auto [Inside, Round] = SplitBlockAndInsertSimpleForLoop(Builder.getInt32(Rounds), Builder.GetInsertPoint());
  LLVMContext &Context = Builder.getContext();
  MDNode *Disable = MDNode::get(Context, MDString::get(Context, "llvm.loop.unroll.disable"));
  Inside->getParent()->getTerminator()->setMetadata(LLVMContext::MD_loop,
                                                    makePostTransformationMetadata(Context, nullptr, {}, Disable));
  Builder.SetInsertPoint(Inside);
  return Round;
}

static void multiplyOneByOne(IRBuilderBase &Builder, const TileProduct &Product) {
  if (Product.Depth == 0)
    return;
  Value *Step = enterLoop(Builder, Product.Depth);
  Type *Sum = Product.sumType(Builder.getContext());
  const auto Read = [&](unsigned Which, Value *Position) {
    Value *Element =
        Builder.CreateLoad(Product.elementType(Builder.getContext()), Product.element(Builder, Which, Position, Step));
    if (Sum->isIntegerTy())
      return Builder.CreateIntCast(Element, Sum, Product.Operands[Which].Element == detail::MatrixElement::int8);
    return Builder.CreateFPCast(Element, Sum);
  };
  SmallDenseMap<unsigned, Value *> OfRows;
  SmallDenseMap<unsigned, Value *> OfColumns;
  SmallVector<Value *> Sums = Product.loadSums(Builder);
  for (auto [Number, Running] : enumerate(Sums)) {
    const auto [Strip, Half, Column] = Product.cellOf(Number);
    Value *&A = OfRows[(2 * Strip) + Half];
    Value *&B = OfColumns[Column];
    A = A ? A : Read(TileProduct::Left, Product.rowOf(Builder, Strip, Half));
    B = B ? B : Read(TileProduct::Right, Product.columnOf(Builder, Column));
    Running = Sum->isIntegerTy() ? Builder.CreateAdd(Running, Builder.CreateMul(A, B))
                                 : Builder.CreateIntrinsic(Intrinsic::fmuladd, Sum, {A, B, Running});
  }
  Product.storeSums(Builder, Sums);
}

/// Unless the marker says that its source is aligned, this looks.
static void lowerCopyRun(CallInst &Call, const MatrixUnits &Units) {
  IRBuilder<> Builder(&Call);
  Value *To = Call.getArgOperand(0);
  Value *From = Call.getArgOperand(1);
  Value *Bytes = Call.getArgOperand(2);
  const Align Run(detail::run_bytes);
  Value *IsAligned = Call.getParamAlign(1).valueOrOne() >= Run
                         ? Builder.getTrue()
                         : Builder.CreateIsNull(
                               Builder.CreateAnd(Builder.CreatePtrToInt(From, Builder.getInt32Ty()), Run.value() - 1));
  Instruction *AtOnce = nullptr;
  Instruction *ByBytes = nullptr;
  SplitBlockAndInsertIfThenElse(IsAligned, Call.getIterator(), &AtOnce, &ByBytes);
  Builder.SetInsertPoint(AtOnce);
  if (!Units.copyRun(Builder, To, From, Bytes)) {
    Builder.CreateMemCpy(To, Run, From, Run, Run.value());
    auto *Choice = cast<BranchInst>(AtOnce->getParent()->getSinglePredecessor()->getTerminator());
    Builder.SetInsertPoint(Choice);
    Choice->setCondition(Builder.CreateAnd(IsAligned, Builder.CreateICmpEQ(Bytes, Builder.getInt32(Run.value()))));
  }

  Builder.SetInsertPoint(ByBytes);
  Value *Byte = enterLoop(Builder, detail::run_bytes);
  Value *Place = Builder.CreateInBoundsPtrAdd(To, Byte);
  Builder.CreateStore(Builder.getInt8(0), Place);
  Builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(Builder.CreateICmpULT(Byte, Bytes), Builder.GetInsertPoint(), /*Unreachable=*/false));
  Builder.CreateStore(Builder.CreateLoad(Builder.getInt8Ty(), Builder.CreatePtrAdd(From, Byte)), Place);
}

bool multipliesTiles(const Module &M) {
  return any_of(M, [](const Function &F) { return hasMarker(F, Marker::Multiply); });
}

void lowerMatrices(Module &M, const Architecture &Arch, bool MayShortenFloats) {
  const std::unique_ptr<MatrixUnits> Units = Arch.TheTarget->matrixUnits(Arch.Name);
  for (Function &F : M) {
    if (F.hasFnAttribute(MatrixUnitsAttribute) && !abi::has_matrix_units(Arch.Name))
      emptyBody(F);
    for (Instruction *I : to_vector(make_pointer_range(instructions(F)))) {
      IRBuilder<> Builder(I);
      if (isMarker(I, Marker::Seat)) {
        I->replaceAllUsesWith(Units->seatOf(Builder, I->getOperand(0)));
      } else if (isMarker(I, Marker::Multiply)) {
        const TileProduct Product = TileProduct::of(*I);
        const bool IsExact = Product.Operands[0].Element == detail::MatrixElement::float32 && !MayShortenFloats;
        if (IsExact || !Units->multiply(Builder, Product))
          multiplyOneByOne(Builder, Product);
      } else if (isMarker(I, Marker::CopyRun)) {
        lowerCopyRun(cast<CallInst>(*I), *Units);
      } else if (isMarker(I, Marker::AwaitRuns)) {
        Units->awaitRuns(Builder, constantArgument(I, 0));
      } else {
        continue;
      }
      I->eraseFromParent();
    }
  }
}

} // namespace ferry
