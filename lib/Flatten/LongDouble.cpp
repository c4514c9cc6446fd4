#include "Flatten/LongDouble.h"

#include "Kernel/MathFunctions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

static bool isLongDouble(const Value *V) { return V->getType()->isX86_FP80Ty(); }

static Value *narrowed(Value *V, IRBuilderBase &Builder) {
  if (!isLongDouble(V))
    return V;
  return Builder.CreateFPCast(isa<FPExtInst>(V) ? cast<FPExtInst>(V)->getOperand(0) : V, Builder.getDoubleTy());
}

static Value *narrowedCall(CallInst &Call, Type *Result, IRBuilderBase &Builder) {
  StringRef Name = Call.getCalledOperand()->getName();
  const bool IsKnown = isa<IntrinsicInst>(Call) || (Name.consume_back("l") && mathFunction(Name));
  if (!IsKnown || Result->isStructTy() || any_of(Call.args(), [](Value *V) { return V->getType()->isPointerTy(); }))
    return nullptr;
  const auto Arguments = map_to_vector(Call.args(), [&](Value *V) { return narrowed(V, Builder); });
  if (isa<IntrinsicInst>(Call))
    return Builder.CreateIntrinsic(Result, Call.getIntrinsicID(), Arguments);
  auto *Signature = FunctionType::get(Result, map_to_vector(Arguments, [](Value *V) { return V->getType(); }), false);
  return Builder.CreateCall(Call.getModule()->getOrInsertFunction(Name, Signature), Arguments);
}

/// Returns null for an instruction that depends on the bytes of a `long double`, which is later refused. The caller
/// narrows the operands of a phi.
static Value *narrowedCopy(Instruction &I) {
  IRBuilder<> Builder(&I);
  Type *Result = isLongDouble(&I) ? Builder.getDoubleTy() : I.getType();
  if (auto *Call = dyn_cast<CallInst>(&I))
    return narrowedCall(*Call, Result, Builder);
  if (isa<FPTruncInst>(I) && !isLongDouble(&I))
    return Builder.CreateFPTrunc(narrowed(I.getOperand(0), Builder), Result);
  if (!isa<BinaryOperator, UnaryOperator, FCmpInst, SelectInst, FreezeInst, PHINode, SIToFPInst, UIToFPInst, FPToSIInst,
           FPToUIInst>(I))
    return nullptr;
  Instruction *Copy = I.clone();
  Copy->mutateType(Result);
  if (!isa<PHINode>(I))
    for (Use &Operand : Copy->operands())
      Operand = narrowed(Operand, Builder);
  return Builder.Insert(Copy);
}

bool narrowLongDoubles(Function &F) {
  SmallVector<Instruction *> Wide;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (isLongDouble(&I) || any_of(I.operand_values(), isLongDouble))
        Wide.push_back(&I);

  // Each result is widened again so that the code stays valid. Its users skip the widening when they are narrowed in
  // turn, and clean-up then removes it.
  SmallVector<PHINode *> Phis;
  for (Instruction *I : Wide) {
    Value *Copy = narrowedCopy(*I);
    if (!Copy)
      continue;
    if (isa<PHINode>(I))
      Phis.push_back(cast<PHINode>(Copy));
    I->replaceAllUsesWith(
        IRBuilder<>(isa<PHINode>(I) ? &*I->getParent()->getFirstInsertionPt() : I).CreateFPExt(Copy, I->getType()));
    I->eraseFromParent();
  }
  for (PHINode *Phi : Phis)
    for (const Use &Incoming : Phi->incoming_values())
      if (isLongDouble(Incoming)) {
        BasicBlock *From = Phi->getIncomingBlock(Incoming);
        IRBuilder<> Builder(From->getTerminator());
        Value *Narrow = narrowed(Incoming, Builder);
        for (Use &Same : Phi->incoming_values()) // A block that is listed twice must give one value.
          if (Phi->getIncomingBlock(Same) == From)
            Same = Narrow;
      }
  return !Wide.empty();
}

static bool holdsLongDouble(const Type *Held) {
  return Held->isX86_FP80Ty() || any_of(Held->subtypes(), holdsLongDouble);
}

static Constant *withIntegers(Constant *Data) {
  Type *Held = Data->getType();
  if (!holdsLongDouble(Held))
    return Data;
  if (isLongDouble(Data)) {
    const auto *Number = dyn_cast<ConstantFP>(Data);
    return ConstantInt::get(Held->getContext(),
                            Number ? Number->getValueAPF().bitcastToAPInt().zext(128) : APInt(128, 0));
  }
  SmallVector<Constant *> Parts;
  while (Constant *Part = Data->getAggregateElement(Parts.size()))
    Parts.push_back(withIntegers(Part));
  return ConstantStruct::getAnon(Held->getContext(), Parts, Held->isStructTy() && cast<StructType>(Held)->isPacked());
}

void storeLongDoublesAsIntegers(Module &M) {
  for (GlobalVariable &Table : M.globals())
    if (Table.hasInitializer() && holdsLongDouble(Table.getValueType()))
      Table.replaceInitializer(withIntegers(Table.getInitializer()));
}

} // namespace ferry
