#include "Host/SignalHandlers.h"

#include "Host/Effects.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

/// Empty unless the function installs a handler.
static StringRef substituteFor(const Function &F) {
  return StringSwitch<StringRef>(F.isDeclaration() ? F.getName() : "")
      .Case("sigaction", "ferry_v1_sigaction")
      .Cases({"signal", "bsd_signal"}, "ferry_v1_signal")
      .Cases({"sysv_signal", "__sysv_signal"}, "ferry_v1_sysv_signal")
      .Default("");
}

static bool couldBeHandler(const Function &F) {
  return F.getReturnType()->isVoidTy() && (F.arg_size() == 1 || F.arg_size() == 3) &&
         F.getArg(0)->getType()->isIntegerTy(32) && F.hasAddressTaken();
}

/// Whether it only sets or counts in variables of the kinds that the standard allows a handler, as most do.
static bool onlyRaisesFlags(Function &Handler) {
  return !Handler.isDeclaration() && !Handler.isInterposable() && all_of(instructions(Handler), [](Instruction &I) {
    const Effect Needs = effectOf(I);
    if (isa<CallBase>(I) && Needs.mayChangeStaging())
      return false;
    return Needs.Texts.empty() && all_of(Needs.Touches, [&](const Touch &T) {
             const Value *Object = getUnderlyingObject(T.Pointer);
             const auto *Global = dyn_cast<GlobalVariable>(Object);
             const bool IsFlag = Global && (I.isVolatile() || I.isAtomic()) &&
                                 I.getDataLayout().getTypeAllocSize(Global->getValueType()) <= 8;
             return isa<AllocaInst>(Object) || IsFlag || (Global && Global->isConstant());
           });
  });
}

/// A file with no function that could be a handler may have been given one by another.
static bool hasOnlyFlagHandlers(Module &M) {
  auto Candidates = make_filter_range(M, couldBeHandler);
  return !Candidates.empty() && all_of(Candidates, onlyRaisesFlags);
}

PreservedAnalyses SignalHandlersPass::run(Module &M, ModuleAnalysisManager & /*Analyses*/) {
  SmallVector<CallBase *> Installations;
  for (Function &F : M)
    if (!substituteFor(F).empty())
      for (User *U : F.users())
        if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getCalledFunction() == &F && Call->arg_size() > 1)
          Installations.push_back(Call);
  const auto NamesNoFunction = [](const CallBase *Call) { // As `SIG_DFL` and `SIG_IGN` do.
    return isa<ConstantPointerNull, ConstantExpr>(Call->getArgOperand(1));
  };
  if (all_of(Installations, NamesNoFunction) || hasOnlyFlagHandlers(M))
    return PreservedAnalyses::all();

  for (CallBase *Call : Installations) {
    Function *Original = Call->getCalledFunction();
    auto *Substitute =
        cast<Function>(M.getOrInsertFunction(substituteFor(*Original), Original->getFunctionType()).getCallee());
    Substitute->setLinkage(GlobalValue::ExternalWeakLinkage);
    IRBuilder<> Builder(Call);
    Call->setCalledOperand(Builder.CreateSelect(Builder.CreateIsNull(Substitute), Original, Substitute));
  }
  return PreservedAnalyses::none();
}

} // namespace ferry
