#include "Target/Approximations.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

#include <numbers>

using namespace llvm;

namespace ferry {

/// Returns null if the instruction is to stay.
static Value *approximate(Instruction &I, const Target &For) {
  using enum Approximation;
  IRBuilder<> Builder(&I);
  Builder.setFastMathFlags(I.getFastMathFlags());
  const auto Rough = [&](Approximation Which, Value *Of) { return For.approximate(Builder, Which, Of); };
  const auto Scaled = [&](Value *V, double By) { return Builder.CreateFMul(V, ConstantFP::get(I.getType(), By)); };
  Value *X = I.getOperand(0);
  if (I.getOpcode() == Instruction::FDiv) {
    auto *Root = dyn_cast<IntrinsicInst>(I.getOperand(1));
    const bool IsRoot = Root && Root->getIntrinsicID() == Intrinsic::sqrt;
    return Builder.CreateFMul(X,
                              IsRoot ? Rough(ReciprocalRoot, Root->getOperand(0)) : Rough(Reciprocal, I.getOperand(1)));
  }
  switch (isa<IntrinsicInst>(I) ? cast<IntrinsicInst>(I).getIntrinsicID() : Intrinsic::not_intrinsic) {
  case Intrinsic::sqrt:
    return Rough(Root, X);
  case Intrinsic::exp:
    return Rough(Exp2, Scaled(X, std::numbers::log2e));
  case Intrinsic::exp2:
    return Rough(Exp2, X);
  case Intrinsic::exp10:
    return Rough(Exp2, Scaled(X, std::numbers::ln10 * std::numbers::log2e));
  case Intrinsic::log:
    return Scaled(Rough(Log2, X), std::numbers::ln2);
  case Intrinsic::log2:
    return Rough(Log2, X);
  case Intrinsic::log10:
    return Scaled(Rough(Log2, X), std::numbers::ln2 * std::numbers::log10e);
  case Intrinsic::sin:
    return Rough(Sine, X);
  case Intrinsic::cos:
    return Rough(Cosine, X);
  case Intrinsic::tan:
    return Builder.CreateFMul(Rough(Sine, X), Rough(Reciprocal, Rough(Cosine, X)));
  case Intrinsic::pow: {
    // The logarithm would give a NaN for a negative base, or for 0 to the power of 0.
    Instruction *Quick = nullptr;
    Instruction *Exact = nullptr;
    Value *IsUsual = Builder.createIsFPClass(X, fcPosNormal);
    IsUsual = Builder.CreateAnd(IsUsual, Builder.createIsFPClass(I.getOperand(1), fcFinite));
    SplitBlockAndInsertIfThenElse(IsUsual, I.getIterator(), &Quick, &Exact);
    Builder.SetInsertPoint(&I);
    PHINode *Result = Builder.CreatePHI(I.getType(), 2);
    Builder.SetInsertPoint(Quick);
    Result->addIncoming(Rough(Exp2, Builder.CreateFMul(I.getOperand(1), Rough(Log2, X))), Quick->getParent());
    Builder.SetInsertPoint(Exact);
    Result->addIncoming(Builder.Insert(I.clone()), Exact->getParent());
    return Result;
  }
  default:
    return nullptr;
  }
}

void useApproximations(Function &F, const Target &For) {
  const auto IsAllowed = [](const Instruction *I) { return isa<FPMathOperator>(I) && I->hasApproxFunc(); };
  const auto Allowed = to_vector(make_filter_range(make_pointer_range(instructions(F)), IsAllowed));
  for (Instruction *I : Allowed)
    I->setHasApproxFunc(false);
  // Divisions come first, since one by a root has an instruction of its own.
  for (const bool Divides : {true, false})
    for (Instruction *I : Allowed)
      if (I->getType()->isFloatTy() && For.traits().HasApproximations &&
          (I->getOpcode() == Instruction::FDiv) == Divides)
        if (Value *Rough = approximate(*I, For))
          I->replaceAllUsesWith(Rough);
  for (Instruction *I : Allowed)
    if (isInstructionTriviallyDead(I))
      I->eraseFromParent();
}

} // namespace ferry
