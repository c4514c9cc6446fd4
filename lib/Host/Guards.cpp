#include "Host/Guards.h"

#include "Host/KnownCalls.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static Instruction &rarely(Value *Condition, Instruction &Before) {
  return *SplitBlockAndInsertIfThen(Condition, &Before, /*Unreachable=*/false,
                                    MDBuilder(Before.getContext()).createUnlikelyBranchWeights());
}

CallInst *Guards::call(StringRef Name, ArrayRef<Value *> Arguments, Instruction &Before, Type *Result) {
  IRBuilder<> Builder(&Before);
  const auto Types = map_to_vector(Arguments, [](const Value *V) { return V->getType(); });
  CallInst *Call = Builder.CreateCall(
      F.getParent()->getOrInsertFunction(("ferry_v1_" + Name).str(),
                                         FunctionType::get(Result ? Result : Builder.getVoidTy(), Types, false)),
      Arguments);
  Call->setDoesNotThrow();
  return Call;
}

void Guards::touch(Value *Begin, Value *Size, abi::Touch How, Instruction &Before) {
  IRBuilder<> Builder(&Before);
  if (!Windows)
    Windows = call("windows", {}, *F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), Builder.getPtrTy());
  const unsigned Number = NextWindow++ % abi::window_count;
  const auto Bound = [&](uint64_t Offset) {
    const uint64_t Position = Number + (How == abi::Touch::read ? 0 : abi::window_count);
    return Builder.CreateLoad(
        Builder.getInt64Ty(),
        Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Windows, (Position * sizeof(abi::Window)) + Offset));
  };
  // An access that never happens may have any address.
  Begin = Builder.CreateFreeze(Begin);
  Size = Builder.CreateZExtOrTrunc(isa<Constant>(Size) ? Size : Builder.CreateFreeze(Size), Builder.getInt64Ty());
  Value *End = Builder.CreateAdd(Begin, Size);
  Value *IsOutside = Builder.CreateOr(Builder.CreateICmpSLT(Begin, Bound(offsetof(abi::Window, begin))),
                                      Builder.CreateICmpSGT(End, Bound(offsetof(abi::Window, end))));
  call("touch", {Begin, End, Builder.getInt32(static_cast<uint32_t>(How)), Builder.getInt32(Number)},
       rarely(IsOutside, Before));
}

void Guards::sync(Instruction &Before) { call("sync", {}, Before); }

void Guards::prepare(const Effect &Needs, CallBase &Call) {
  for (Value *Text : Needs.Texts)
    if (const auto *Literal = dyn_cast<GlobalVariable>(Text); !Literal || !Literal->isConstant())
      call("touch_text", Text, Call);
  if (Needs.FreedBlock)
    call("discard_block", {Needs.FreedBlock, Call.getCalledOperand()}, Call);
  if (Needs.ReadsClock)
    call("settle", {}, Call);
  if (const auto Standard = standardStreams(*F.getParent()); Needs.Stream && !is_contained(Standard, Needs.Stream)) {
    IRBuilder<> Builder(&Call);
    Value *IsOther = Builder.getTrue();
    for (GlobalVariable *Stream : Standard)
      IsOther = Builder.CreateAnd(Builder.CreateICmpNE(Needs.Stream, Stream), IsOther);
    sync(rarely(IsOther, Call));
  }
}

void Guards::syncOnUnwind(CallBase &Call) {
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
    Invoke->getLandingPadInst()->setCleanup(true); // Or an exception that it does not catch would pass it by.
    if (SyncingPads.insert(Invoke->getUnwindDest()).second)
      sync(*Invoke->getLandingPadInst()->getNextNode());
    return;
  }
  if (Call.doesNotThrow() || F.doesNotThrow())
    return;
  if (!Cleanup) {
    Cleanup = BasicBlock::Create(F.getContext(), "ferry.unwind", &F);
    IRBuilder<> Builder(Cleanup);
    if (!F.hasPersonalityFn())
      F.setPersonalityFn(cast<Constant>(
          F.getParent()
              ->getOrInsertFunction("__gxx_personality_v0", FunctionType::get(Builder.getInt32Ty(), true))
              .getCallee()));
    LandingPadInst *Pad = Builder.CreateLandingPad(StructType::get(Builder.getPtrTy(), Builder.getInt32Ty()), 0);
    Pad->setCleanup(true);
    sync(*Builder.CreateResume(Pad));
  }
  changeToInvokeAndSplitBasicBlock(cast<CallInst>(&Call), Cleanup);
}

} // namespace ferry
