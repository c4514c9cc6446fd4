#include "Host/DeclaredArrays.h"

#include "Host/Guards.h"

#include "Host/Functions.h"
#include "Memory/Offsets.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace ferry {

/// In a struct, an array of bytes is most likely padding.
static bool holdsArray(const Type *Held, bool IsMember = false) {
  if (Held->isArrayTy())
    return !IsMember || !Held->getArrayElementType()->isIntegerTy(8);
  return Held->isStructTy() && any_of(Held->subtypes(), [&](const Type *Member) {
           return holdsArray(Member, IsMember || Held->getStructNumElements() > 1);
         });
}

SmallVector<GlobalVariable *> globalArraysOf(Module &M) {
  SmallVector<GlobalVariable *> Found;
  for (GlobalVariable &Global : M.globals()) {
    // A table of addresses must stay free for the linker to drop, along with what it names.
    if (Global.isDeclarationForLinker() || Global.isInterposable() || Global.isThreadLocal() || Global.hasSection() ||
        Global.hasAppendingLinkage() || Global.getName().starts_with("ferry.") ||
        Global.getName().starts_with(".str") || Global.getAddressSpace() != 0 || !holdsArray(Global.getValueType()) ||
        Global.getInitializer()->needsRelocation())
      continue;
    if (GlobalStatus Uses; !Global.hasLocalLinkage() || GlobalStatus::analyzeGlobal(&Global, Uses))
      Found.push_back(&Global);
  }
  return Found;
}

static bool leavesFramesSilently(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && Call->doesNotReturn() && Call->getCalledOperand()->getName().contains("longjmp");
}

void declareLocalArrays(Function &F) {
  SmallVector<AllocaInst *> Arrays;
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (leavesFramesSilently(I))
      callRuntime("forget_locals", {}, I);
    auto *Local = dyn_cast<AllocaInst>(&I);
    if (Local && Local->getParent()->isEntryBlock() &&
        (Local->isArrayAllocation() || holdsArray(Local->getAllocatedType())) &&
        PointerMayBeCaptured(Local, /*ReturnCaptures=*/true))
      Arrays.push_back(Local);
  }
  if (Arrays.empty())
    return;

  for (AllocaInst *Local : Arrays) {
    const auto Begin = [&](Instruction &Before) {
      IRBuilder<> Builder(&Before);
      Value *Each = Builder.getInt64(F.getDataLayout().getTypeAllocSize(Local->getAllocatedType()));
      callRuntime("begin_local",
                  {Local, Builder.CreateMul(Builder.CreateZExt(Local->getArraySize(), Each->getType()), Each)}, Before);
    };
    // Variables whose lives do not overlap may share their memory.
    const SmallVector<Instruction *> Markers = lifetimeMarkersOf(*Local);
    for (Instruction *U : Markers)
      if (auto &Marker = *cast<IntrinsicInst>(U); Marker.getIntrinsicID() == Intrinsic::lifetime_start)
        Begin(*Marker.getNextNode());
      else
        callRuntime("end_local", Local, Marker);
    if (Markers.empty())
      Begin(Local->isStaticAlloca() && Local->comesBefore(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
                ? *F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()
                : *Local->getNextNode());
  }

  for (Instruction &I : instructions(F))
    if (auto *Pad = dyn_cast<LandingPadInst>(&I))
      Pad->setCleanup(true); // Otherwise an exception that it does not catch would skip it.
  if (!F.hasPersonalityFn() && !F.doesNotThrow())
    F.setPersonalityFn(cxxPersonality(*F.getParent()));
  for (EscapeEnumerator Exits(F); const IRBuilder<> *Exit = Exits.Next();)
    for (AllocaInst *Local : Arrays)
      callRuntime("end_local", Local, *Exit->GetInsertPoint());
}

} // namespace ferry
