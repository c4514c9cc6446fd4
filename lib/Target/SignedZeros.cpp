#include "Target/SignedZeros.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/KnownFPClass.h"

using namespace llvm;

namespace ferry {

static bool mayGetOtherZero(SelectInst &Choice) {
  const auto *Test = dyn_cast<FCmpInst>(Choice.getCondition());
  Value *Left = nullptr;
  Value *Right = nullptr;
  const SelectPatternFlavor Seen = Test ? matchSelectPattern(&Choice, Left, Right).Flavor : SPF_UNKNOWN;
  if (Seen != SPF_FMINNUM && Seen != SPF_FMAXNUM)
    return false;
  const auto MayBe = [&](const Value *V, bool IsNegative) {
    const FPClassTest Zero = IsNegative ? fcNegZero : fcPosZero;
    return !computeKnownFPClass(V, Choice.getDataLayout(), Zero).isKnownNever(Zero);
  };
  const unsigned OnTie = Test->isNonStrictPredicate() ? 1 : 2;
  return MayBe(Choice.getOperand(OnTie), Seen == SPF_FMAXNUM) &&
         MayBe(Choice.getOperand(3 - OnTie), Seen == SPF_FMINNUM);
}

void keepChosenZeros(Function &F) {
  for (Instruction &I : instructions(F))
    if (auto *Choice = dyn_cast<SelectInst>(&I); Choice && isa<FPMathOperator>(I) && mayGetOtherZero(*Choice))
      Choice->setCondition(IRBuilder<>(Choice).CreateFreeze(Choice->getCondition()));
}

} // namespace ferry
