#include "Target/Subnormals.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

/// Flushing cannot change a sum with an amount of at least this size. A subnormal operand is less than a quarter of the
/// amount's last place, so the sum rounds to the amount anyway. And any operand that nearly cancels the amount is a
/// multiple of 2^-124, so the sum is never subnormal.
static constexpr double LeastSafeAmount = 0x1p-100;

static void bypassForTinyAmounts(AtomicRMWInst &Add) {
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

  // Most tiny amounts leave the number as it is. Those skip the compare-and-swap, and so cause no contention.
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
        Add && Add->getOperation() == AtomicRMWInst::FAdd && Add->getType()->isFloatTy() &&
        Add->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED) // There the hardware keeps them.
      bypassForTinyAmounts(*Add);
}

} // namespace ferry
