#include "Kernel/Checks.h"

#include "Kernel/Markers.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

Function *faultReporter(const Module &M) { return libraryFunction(M, "report_fault"); }

bool isFaultReport(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->getCalledFunction() && Call->getCalledFunction() == faultReporter(*I.getModule());
}

CallInst *reportIn(BasicBlock &Block) {
  for (Instruction &I : Block) {
    if (isFaultReport(I))
      return cast<CallInst>(&I);
    if (I.mayHaveSideEffects() && !isa<LifetimeIntrinsic>(I))
      break;
  }
  return nullptr;
}

void removeChecks(Function &F, function_ref<bool(const BranchInst &, uint64_t)> IsNeedless) {
  for (BasicBlock &Block : F) {
    auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
    for (unsigned Side = 0; Branch && Branch->isConditional() && Side < 2; ++Side)
      if (const CallInst *Report = reportIn(*Branch->getSuccessor(Side));
          Report && !reportIn(*Branch->getSuccessor(1 - Side)) && IsNeedless(*Branch, constantArgument(Report, 0)))
        Branch->setCondition(ConstantInt::getBool(F.getContext(), Side == 1));
  }
  removeUnreachableBlocks(F);
  SmallVector<WeakTrackingVH> Unused(make_pointer_range(instructions(F)));
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

} // namespace ferry
