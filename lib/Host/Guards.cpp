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

/// Inserts `if (unlikely(Condition)) {}`, and returns the end of its body.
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
  assert(Begin->getType()->isIntegerTy(64) && "a window's bounds are integers");
  assert(Before.getFunction() == &F && "the windows are loaded once for each function");
  IRBuilder<> Builder(&Before);
  if (!Windows)
    Windows = call("windows", {}, *F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(), Builder.getPtrTy());
  const unsigned Number = NextWindow++ % abi::window_count;
  const auto Bound = [&](uint64_t Offset) {
    const uint64_t Position = Number + (abi::window_kind(How) * abi::window_count);
    LoadInst *Load = Builder.CreateLoad(
        Builder.getInt64Ty(),
        Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Windows, (Position * sizeof(abi::Window)) + Offset));
    Load->setNoSanitizeMetadata(); // A thread that stages may close the window at any time.
    return Load;
  };
  // The guard may run for an access that never happens, whose address may be poison.
  Begin = Builder.CreateFreeze(Begin);
  Size = Builder.CreateZExtOrTrunc(isa<Constant>(Size) ? Size : Builder.CreateFreeze(Size), Builder.getInt64Ty());
  Value *End = Builder.CreateAdd(Begin, Size);
  Value *IsOutside = Builder.CreateOr(Builder.CreateICmpSLT(Begin, Bound(offsetof(abi::Window, begin))),
                                      Builder.CreateICmpSGT(End, Bound(offsetof(abi::Window, end))));
  call("touch", {Begin, End, Builder.getInt32(static_cast<uint32_t>(How)), Builder.getInt32(Number)},
       rarely(IsOutside, Before));
}

void Guards::sync(Instruction &Before) { call("sync", {}, Before); }

void Guards::touchUnsized(const Effect &Needs, Instruction &I) {
  for (Value *Text : Needs.Texts)
    if (const auto *Literal = dyn_cast<GlobalVariable>(Text); !Literal || !Literal->isConstant())
      call("touch_text", Text, I);
  if (Needs.FreedBlock)
    call("discard_block", {Needs.FreedBlock, cast<CallBase>(I).getCalledOperand()}, I);
}

void Guards::prepareForRisk(const Effect &Needs, CallBase &Call) {
  IRBuilder<> Builder(&Call);
  Value *Null = ConstantPointerNull::get(Builder.getPtrTy());
  if (Needs.Risk == Hazard::Allocation) {
    const FunctionCallee GetHandler = F.getParent()->getOrInsertFunction("_ZSt15get_new_handlerv", Builder.getPtrTy());
    call("before_allocation", {Call.getCalledOperand(), Builder.CreateCall(GetHandler)}, Call);
  } else if (Needs.Risk == Hazard::Deallocation) {
    call("before_allocation", {Call.getCalledOperand(), Null}, Call);
  } else if (Needs.Risk == Hazard::FileOutput) {
    call("before_file_output", Needs.Output ? Needs.Output : Null, Call);
  } else if (Needs.Risk == Hazard::RandomState) {
    call("before_random", {}, Call);
  } else {
    const bool IsLibcxx = Call.getCalledOperand()->getName().starts_with("_ZNSt3__1");
    const auto Library = IsLibcxx ? abi::StandardLibrary::libcxx : abi::StandardLibrary::libstdcxx;
    call("before_stream_output", {Needs.Output, Builder.getInt32(static_cast<uint32_t>(Library))}, Call);
    // Sync unless it is a standard stream, since the program may have mapped any other stream's file.
    const auto Standard = standardStreams(*F.getParent());
    if (is_contained(Standard, Needs.Output))
      return;
    Value *IsOther = Builder.getTrue();
    for (GlobalVariable *Stream : Standard)
      IsOther = Builder.CreateAnd(Builder.CreateICmpNE(Needs.Output, Stream), IsOther);
    sync(rarely(IsOther, Call));
  }
}

void Guards::prepare(const Effect &Needs, Instruction &I) {
  if (Needs.ReadsClock)
    call("settle", {}, I);
  if (Needs.Risk)
    prepareForRisk(Needs, cast<CallBase>(I));
  if (Needs.Observes) {
    Instruction &Next = *I.getNextNode();
    IRBuilder<> Builder(&Next);
    Value *Bits =
        Builder.CreateBitOrPointerCast(&I, Builder.getIntNTy(I.getDataLayout().getTypeSizeInBits(I.getType())));
    call("observe", {getLoadStorePointerOperand(&I), Builder.CreateZExt(Bits, Builder.getInt64Ty())}, Next);
  }
}

void Guards::syncOnUnwind(CallBase &Call) {
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
    Invoke->getLandingPadInst()->setCleanup(true); // Otherwise an exception that it does not catch would skip it.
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
