#include "Host/SignalHandlers.h"

#include "Host/Effects.h"
#include "Host/Functions.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

constexpr StringLiteral EnterFunction = "ferry_v1_enter_handler";

/// Returns the runtime's stand-in for a function that installs a handler, and nothing for any other.
static StringRef substituteFor(const Function &F) {
  return StringSwitch<StringRef>(F.isDeclaration() ? F.getName() : "")
      .Case("sigaction", "ferry_v1_sigaction")
      .Cases({"signal", "bsd_signal"}, "ferry_v1_signal")
      .Cases({"sysv_signal", "__sysv_signal"}, "ferry_v1_sysv_signal")
      .Default("");
}

bool couldBeHandler(const Function *F) {
  const ArrayRef<Type *> Parameters = F->getFunctionType()->params();
  return F->getReturnType()->isVoidTy() && (Parameters.size() == 1 || Parameters.size() == 3) && !F->isVarArg() &&
         Parameters.front()->isIntegerTy(32) && all_of(Parameters.drop_front(), std::mem_fn(&Type::isPointerTy)) &&
         F->hasAddressTaken();
}

/// Whether the handler touches only its own locals, constants, and small volatile or atomic globals, as most do.
static bool onlyRaisesFlags(Function *Handler) {
  return !Handler->isDeclaration() && !Handler->isInterposable() && all_of(instructions(*Handler), [](Instruction &I) {
    const Effect Needs = effectOf(I);
    if (isa<CallBase>(I) && (Needs.mayChangeStaging() || is_contained(Needs.Risks, Hazard::Sharing)))
      return false;
    return Needs.Texts.empty() && Needs.Buffers.empty() && Needs.Objects.empty() && !Needs.IsMpi &&
           all_of(Needs.Touches, [&](const UsedRange &T) {
             const Value *Object = getUnderlyingObject(T.Pointer);
             const auto *Global = dyn_cast<GlobalVariable>(Object);
             const bool IsFlag = Global && (I.isVolatile() || I.isAtomic()) &&
                                 I.getDataLayout().getTypeAllocSize(Global->getValueType()) <= 8;
             return isa<AllocaInst>(Object) || IsFlag || (Global && Global->isConstant());
           });
  });
}

static Function *declareWeakly(Module &M, StringRef Name, FunctionType *Type) {
  auto *Declared = cast<Function>(M.getOrInsertFunction(Name, Type).getCallee());
  Declared->setLinkage(GlobalValue::ExternalWeakLinkage);
  return Declared;
}

/// Returns the calls that install handlers. Calls that only set `SIG_DFL` or `SIG_IGN` are included if there are
/// others, since they return the previous handler, which the runtime must unwrap.
static SmallVector<CallBase *> findInstallations(Module &M) {
  SmallVector<CallBase *> Found;
  for (Function &F : M)
    if (!substituteFor(F).empty())
      for (User *U : F.users())
        if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getCalledFunction() == &F && Call->arg_size() > 1)
          Found.push_back(Call);
  if (all_of(Found,
             [](const CallBase *Call) { return isa<ConstantPointerNull, ConstantExpr>(Call->getArgOperand(1)); }))
    Found.clear();
  return Found;
}

static void installThroughRuntime(CallBase &Call) {
  Function *Original = Call.getCalledFunction();
  Function *Substitute = declareWeakly(*Call.getModule(), substituteFor(*Original), Original->getFunctionType());
  IRBuilder<> Builder(&Call);
  Call.setCalledOperand(Builder.CreateSelect(Builder.CreateIsNull(Substitute), Original, Substitute));
}

static void callRuntimeOnEntry(Function &F) {
  IRBuilder<> Builder(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type *Pointer = Builder.getPtrTy();
  Function *Enter =
      declareWeakly(*F.getParent(), EnterFunction,
                    FunctionType::get(Builder.getInt1Ty(), {Pointer, Builder.getInt32Ty(), Pointer, Pointer}, false));
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(Builder.CreateIsNotNull(Enter), Builder.GetInsertPoint(), false));
  Value *Details = F.arg_size() == 3 ? static_cast<Value *>(F.getArg(1)) : Constant::getNullValue(Pointer);
  Value *Waits =
      Builder.CreateCall(Enter, {&F, F.getArg(0), Details,
                                 Builder.CreateIntrinsic(Pointer, Intrinsic::returnaddress, Builder.getInt32(0))});
  ReplaceInstWithInst(SplitBlockAndInsertIfThen(Waits, Builder.GetInsertPoint(), /*Unreachable=*/true),
                      ReturnInst::Create(F.getContext()));
  F.removeFnAttr(Attribute::NoReturn);
  F.setUWTableKind(UWTableKind::Async); // The runtime unwinds through it to find the signal's context.
  dropMemoryPromises(F);
}

void dropHandlerEntry(Function &F) {
  const Function *Enter = F.getParent()->getFunction(EnterFunction);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Call->getCalledOperand() == Enter) {
      Call->replaceAllUsesWith(ConstantInt::getFalse(F.getContext()));
      Call->eraseFromParent();
    }
}

PreservedAnalyses SignalHandlersPass::run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
  if (M.getFunction(EnterFunction)) // Bitcode may pass through the compiler again.
    return PreservedAnalyses::all();
  const SmallVector<CallBase *> Installations = findInstallations(M);
  SmallVector<Function *> Handlers = filter_to_vector(make_pointer_range(M), couldBeHandler);
  // A file that defines no handler at all may still install one from another file.
  const bool HasAny = !Handlers.empty();
  erase_if(Handlers, onlyRaisesFlags);
  if (Handlers.empty() && (HasAny || Installations.empty()))
    return PreservedAnalyses::all();

  for (CallBase *Call : Installations)
    installThroughRuntime(*Call);
  for (Function *F : Handlers)
    if (Installations.empty() && !F->isDeclaration() && !F->hasFnAttribute(Attribute::Naked))
      callRuntimeOnEntry(*F);
  return PreservedAnalyses::none();
}

} // namespace ferry
