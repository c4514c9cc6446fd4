#include "Host/GuardedFunctions.h"

#include "Host/KnownCalls.h"
#include "Host/LazyFunction.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {

/// The loader runs resolvers before the runtime is linked, and the runtime itself calls the allocator.
static SetVector<const Function *> functionsBelowTheRuntime(const Module &M) {
  SetVector<const Function *> Found;
  for (const GlobalIFunc &Resolved : M.ifuncs())
    Found.insert(Resolved.getResolverFunction());
  for (const Function &F : M)
    if (isAllocationFunction(F))
      Found.insert(&F);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    for (const Instruction &I : instructions(*Found[Next]))
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Found.insert(Call->getCalledFunction());
  return Found;
}

/// Otherwise the linker might pick another file's copy of an inline function or a template, which has no guards.
static void keepToThisFile(Function &F) {
  const bool IsAlone = !F.hasComdat() || F.getComdat()->getUsers().size() == 1;
  if (!(F.hasLinkOnceODRLinkage() && IsAlone) || F.hasAddressTaken())
    return;
  F.setComdat(nullptr);
  F.setLinkage(GlobalValue::InternalLinkage);
}

/// Link-time optimisation would still believe them.
static void dropMemoryPromises(Function &F) {
  F.setAttributes(withoutMemoryPromises(F.getAttributes(), F.getContext(), F.arg_size()));
}

SetVector<Function *> chooseGuardedFunctions(Module &M) {
  const SetVector<const Function *> Excluded = functionsBelowTheRuntime(M);
  SetVector<Function *> Chosen;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && !F.hasFnAttribute(Attribute::Naked) && !F.isPresplitCoroutine() &&
        !Excluded.contains(&F))
      Chosen.insert(&F);
  for (Function *F : Chosen) {
    keepToThisFile(*F);
    if (!F->doesNotAccessMemory())
      dropMemoryPromises(*F);
  }
  return Chosen;
}

} // namespace ferry
