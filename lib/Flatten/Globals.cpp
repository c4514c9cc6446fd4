#include "Flatten/Globals.h"

#include "Kernel/Markers.h"

#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace ferry {

/// The operands by which a function uses a global. A cast to the generic address space counts as the global itself.
static SmallVector<Use *> usesIn(Function &F, GlobalVariable *Global) {
  SmallVector<Use *> Found;
  if (!Global)
    return Found;
  convertUsersOfConstantsToInstructions(Global, &F);
  for (Use &U : Global->uses())
    if (auto *I = dyn_cast<Instruction>(U.getUser()); I && I->getFunction() == &F) {
      if (isa<AddrSpaceCastInst>(I))
        append_range(Found, make_pointer_range(I->uses()));
      else
        Found.push_back(&U);
    }
  return Found;
}

/// A function's static variable has a flag that says whether it is initialised. A kernel that computes the variable
/// does so each time. Any other relies on the host to have done it.
static bool replaceFlag(const KernelVariable &Variable, Function &F) {
  GlobalVariable *Flag = F.getParent()->getNamedGlobal(flagSymbolFor(Variable.Symbol));
  const SmallVector<Use *> Uses = usesIn(F, Flag);
  for (const Use *U : Uses) {
    auto *I = cast<Instruction>(U->getUser());
    const bool IsComputed = Variable.Position == abi::none;
    if (isa<LoadInst>(I) && !IsComputed) {
      IRBuilder<> Builder(I);
      Value *IsSet =
          Builder.CreateLoad(Builder.getInt8Ty(), loadFromVariables(Variable.Flag, Builder.getPtrTy(), Builder));
      Fault{.Kind = abi::FaultKind::uninitialised, .Text = Builder.CreateGlobalString(Variable.Name)}.createIf(
          Builder.CreateIsNull(IsSet), I);
    }
    if (!I->use_empty()) // It loads the flag, or asks whether this thread should run the initialiser.
      I->replaceAllUsesWith(ConstantInt::get(I->getType(), isa<LoadInst>(I) != IsComputed));
    I->eraseFromParent();
  }
  return !Uses.empty();
}

bool captureGlobals(ArrayRef<KernelVariable> Variables, const KernelCode &Code) {
  bool UsesAny = false;
  for (Function *F : Code.functions())
    for (const KernelVariable &Variable : Variables) {
      GlobalVariable *Global = F->getParent()->getNamedGlobal(Variable.Symbol);
      if (Variable.Position == abi::none || Variable.Flag != abi::none)
        UsesAny |= replaceFlag(Variable, *F);
      const SmallVector<Use *> Uses = usesIn(*F, Global);
      if (Uses.empty())
        continue;
      UsesAny = true;
      IRBuilder<> Builder(&*F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Value *Address = Variable.Position != abi::none
                           ? loadFromVariables(Variable.Position, Builder.getPtrTy(), Builder)
                           : Builder.CreateAlloca(Global->getValueType());
      Address = Builder.CreatePointerBitCastOrAddrSpaceCast(Address, Builder.getPtrTy());
      for (Use *U : Uses)
        U->set(Builder.CreatePointerBitCastOrAddrSpaceCast(Address, U->get()->getType()));
    }
  return UsesAny;
}

} // namespace ferry
