#include "Target/SPIRV/Retyping.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry::spirv {

Retyping::Parts Retyping::partsOf(Value *Whole) {
  if (!changes(Whole->getType()))
    return {Whole};
  if (isa<UndefValue>(Whole))
    return split(*Constant::getNullValue(Whole->getType()));
  return isa<Constant>(Whole) ? split(*cast<Constant>(Whole)) : Known.at(Whole);
}

Retyping::Parts Retyping::replacementOf(Instruction &I) {
  if (isa<FreezeInst>(I))
    return partsOf(I.getOperand(0));
  if (isa<PHINode>(I))
    return map_to_vector<2>(partsOf(PoisonValue::get(I.getType())), [&](const Value *Part) -> Value * {
      return Builder.CreatePHI(Part->getType(), I.getNumOperands());
    });
  if (!isa<SelectInst>(I))
    return rewrite(I);
  Parts Chosen;
  for (const auto &[IfTrue, IfFalse] : zip(partsOf(I.getOperand(1)), partsOf(I.getOperand(2))))
    Chosen.push_back(Builder.CreateSelect(I.getOperand(0), IfTrue, IfFalse));
  return Chosen;
}

void Retyping::run() {
  const auto Changes = [&](const Value *V) { return changes(V->getType()); };
  removeUnreachableBlocks(F);
  SmallVector<Instruction *> Old;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      if (Changes(&I) || any_of(I.operand_values(), Changes))
        Old.push_back(&I);

  for (Instruction *I : Old) {
    Builder.SetInsertPoint(I);
    Parts New = replacementOf(*I);
    if (Changes(I))
      Known[I] = std::move(New);
    else if (!I->use_empty())
      I->replaceAllUsesWith(New.front());
  }
  for (Instruction *I : Old)
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const auto &[From, Incoming] : zip(Phi->blocks(), Phi->incoming_values()))
        for (const auto &[PartPhi, Part] : zip(Known.at(Phi), partsOf(Incoming)))
          cast<PHINode>(PartPhi)->addIncoming(Part, From);
  for (Instruction *I : Old)
    I->dropAllReferences();
  for (Instruction *I : Old)
    I->eraseFromParent();
}

} // namespace ferry::spirv
