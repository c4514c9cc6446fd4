#include "Target/Subnormals.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

/// A subnormal is less than a quarter of the last place of such an amount, so their sum rounds to the amount. And any
/// number that nearly cancels it is a multiple of 2^-124, so no sum is subnormal.
static constexpr double LeastSafeAmount = 0x1p-100;

static void guard(AtomicRMWInst &Add) {
  IRBuilder<> Builder(&Add);
  Value *Amount = Add.getValOperand();
  if (const auto *Known = dyn_cast<ConstantFP>(Amount);
      Known && abs(Known->getValueAPF()).convertToFloat() >= LeastSafeAmount)
    return;

  Value *IsTiny = Builder.CreateFCmpOLT(Builder.CreateUnaryIntrinsic(Intrinsic::fabs, Amount),
                                        ConstantFP::get(Add.getType(), LeastSafeAmount));
  LLVMContext &Context = Add.getContext();
  Instruction *Slow = nullptr;
  Instruction *Fast = nullptr;
  SplitBlockAndInsertIfThenElse(IsTiny, Add.getIterator(), &Slow, &Fast,
                                MDBuilder(Context).createUnlikelyBranchWeights());
  BasicBlock *Done = Add.getParent();
  BasicBlock *Try = BasicBlock::Create(Context, "", Add.getFunction());
  BasicBlock *Swap = BasicBlock::Create(Context, "", Add.getFunction());
  Slow->setSuccessor(0, Try);
  Builder.SetInsertPoint(&Add);
  PHINode *Result = Builder.CreatePHI(Add.getType(), 3);
  Add.replaceAllUsesWith(Result);
  Add.moveBefore(Fast->getIterator());
  Result->addIncoming(&Add, Fast->getParent());

  Builder.SetInsertPoint(Slow);
  LoadInst *First = Builder.CreateAlignedLoad(Builder.getInt32Ty(), Add.getPointerOperand(), Add.getAlign());
  First->setAtomic(AtomicOrdering::Monotonic, Add.getSyncScopeID());

  // Adding zero, or to a number of ordinary size, changes nothing, and so does not contend.
  Builder.SetInsertPoint(Try);
  PHINode *Seen = Builder.CreatePHI(Builder.getInt32Ty(), 2);
  Value *Old = Builder.CreateBitCast(Seen, Add.getType());
  Value *Sum = Builder.CreateBitCast(Builder.CreateFAdd(Old, Amount), Builder.getInt32Ty());
  Builder.CreateCondBr(Builder.CreateICmpEQ(Sum, Seen), Done, Swap);

  Builder.SetInsertPoint(Swap);
  Value *Outcome = Builder.CreateAtomicCmpXchg(Add.getPointerOperand(), Seen, Sum, Add.getAlign(), Add.getOrdering(),
                                               AtomicOrdering::Monotonic, Add.getSyncScopeID());
  Seen->addIncoming(First, Slow->getParent());
  Seen->addIncoming(Builder.CreateExtractValue(Outcome, 0), Swap);
  Builder.CreateCondBr(Builder.CreateExtractValue(Outcome, 1), Done, Try);
  Result->addIncoming(Old, Try);
  Result->addIncoming(Old, Swap);
}

void keepSubnormalsInAtomics(Function &F) {
  for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
    if (auto *Add = dyn_cast<AtomicRMWInst>(I);
        Add && Add->getOperation() == AtomicRMWInst::FAdd && Add->getType()->isFloatTy())
      guard(*Add);
}

} // namespace ferry
