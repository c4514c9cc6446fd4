#include "Flatten/LargeResults.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static bool hasLargeResult(const FunctionType &Signature, const DataLayout &Layout) {
  constexpr uint64_t MostBytes = 1024;
  Type *Result = Signature.getReturnType();
  return Result->isStructTy() && !Signature.isVarArg() && Layout.getTypeAllocSize(Result) > MostBytes;
}

static FunctionType *withPlaceForResult(const FunctionType &Signature) {
  SmallVector<Type *> Parameters(Signature.params());
  Parameters.push_back(PointerType::get(Signature.getContext(), 0));
  return FunctionType::get(Type::getVoidTy(Signature.getContext()), Parameters, /*isVarArg=*/false);
}

/// Replaces a store of what a load has just read by a copy of the bytes.
static void copyInstead(StoreInst &Store, Value *From, Align Alignment) {
  const uint64_t Bytes = Store.getDataLayout().getTypeStoreSize(Store.getValueOperand()->getType());
  IRBuilder<>(&Store).CreateMemCpy(Store.getPointerOperand(), Store.getAlign(), From, Alignment, Bytes);
  Store.eraseFromParent();
}

/// Clang stores each member of a result straight away. Any other use gets the whole value from the place.
static void rewriteCall(CallInst &Call) {
  const DataLayout &Layout = Call.getDataLayout();
  auto *Result = cast<StructType>(Call.getType());
  AllocaInst *Place = IRBuilder<>(&Call.getFunction()->getEntryBlock().front()).CreateAlloca(Result);
  IRBuilder<> Builder(&Call);
  Builder.CreateLifetimeStart(Place);
  SmallVector<Value *> Arguments(Call.args());
  Arguments.push_back(Builder.CreatePointerBitCastOrAddrSpaceCast(Place, Builder.getPtrTy()));
  SmallVector<OperandBundleDef> Bundles;
  Call.getOperandBundlesAsDefs(Bundles);
  CallInst *New =
      Builder.CreateCall(withPlaceForResult(*Call.getFunctionType()), Call.getCalledOperand(), Arguments, Bundles);
  New->setAttributes(Call.getAttributes().removeAttributesAtIndex(Call.getContext(), AttributeList::ReturnIndex));
  New->copyMetadata(Call);

  Instruction *LastUse = New;
  for (User *U : make_early_inc_range(Call.users())) {
    auto *Member = dyn_cast<ExtractValueInst>(U);
    auto *Store = Member && Member->getNumIndices() == 1 && Member->hasOneUse()
                      ? dyn_cast<StoreInst>(Member->user_back())
                      : nullptr;
    if (!Store || !Store->isSimple() || Store->getValueOperand() != Member || Store->getParent() != Call.getParent())
      continue;
    const unsigned Field = Member->getIndices().front();
    Instruction *After = Store->getNextNode();
    copyInstead(*Store, IRBuilder<>(Store).CreateStructGEP(Result, Place, Field),
                commonAlignment(Place->getAlign(), Layout.getStructLayout(Result)->getElementOffset(Field)));
    Member->eraseFromParent();
    LastUse = LastUse->comesBefore(After) ? After->getPrevNode() : LastUse;
  }
  if (!Call.use_empty()) {
    LoadInst *Whole = Builder.CreateLoad(Result, Place);
    Call.replaceAllUsesWith(Whole);
    LastUse = LastUse->comesBefore(Whole) ? Whole : LastUse;
  }
  IRBuilder<>(LastUse->getNextNode()).CreateLifetimeEnd(Place);
  Call.eraseFromParent();
}

static void rewriteFunction(Function &Old) {
  Function *New = Function::Create(withPlaceForResult(*Old.getFunctionType()), Old.getLinkage(), "", Old.getParent());
  New->copyAttributesFrom(&Old);
  New->setAttributes(Old.getAttributes().removeAttributesAtIndex(Old.getContext(), AttributeList::ReturnIndex));
  New->removeFnAttr(Attribute::Memory);
  New->copyMetadata(&Old, /*Offset=*/0);
  New->takeName(&Old);
  New->splice(New->begin(), &Old);
  for (auto [Before, Now] : zip(Old.args(), New->args()))
    Before.replaceAllUsesWith(&Now);
  for (BasicBlock &Block : *New)
    if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator())) {
      IRBuilder<> Builder(Return);
      Value *Result = Return->getReturnValue();
      StoreInst *Store = Builder.CreateStore(Result, New->getArg(Old.arg_size()));
      Builder.CreateRetVoid();
      Return->eraseFromParent();
      if (auto *Load = dyn_cast<LoadInst>(Result); Load && Load->isSimple() && Load->hasOneUse()) {
        Store->moveAfter(Load); // The variable's life may end before the return.
        copyInstead(*Store, Load->getPointerOperand(), Load->getAlign());
        Load->eraseFromParent();
      }
    }
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

void returnLargeResultsInMemory(Module &M) {
  const DataLayout &Layout = M.getDataLayout();
  SmallVector<CallBase *> Calls;
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && hasLargeResult(*Call->getFunctionType(), Layout))
        Calls.push_back(Call);
  for (CallBase *Call : Calls) {
    if (auto *Invoke = dyn_cast<InvokeInst>(Call)) { // Kernels never unwind.
      BasicBlock *Next = Invoke->getNormalDest();
      Call = changeToCall(Invoke);
      MergeBlockIntoPredecessor(Next);
    }
    rewriteCall(cast<CallInst>(*Call));
  }
  for (Function &F : make_early_inc_range(M))
    if (hasLargeResult(*F.getFunctionType(), Layout))
      rewriteFunction(F);
}

} // namespace ferry
