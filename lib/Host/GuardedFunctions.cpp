#include "Host/GuardedFunctions.h"

#include "Host/Functions.h"
#include "Host/KnownCalls.h"

#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

static bool isDirectCall(const Use &U) {
  const auto *Call = dyn_cast<CallBase>(U.getUser());
  return Call && Call->isCallee(&U);
}

/// Keeps the linker from picking another file's copy of an inline function or a template, which has no guards.
static void preferThisCopy(Function &F, bool IsForLTO) {
  if (!F.hasLinkOnceODRLinkage() || (F.hasComdat() && F.getComdat()->getUsers().size() > 1))
    return;
  if (!F.hasAddressTaken()) {
    F.setComdat(nullptr);
    F.setLinkage(GlobalValue::InternalLinkage);
  } else if (!IsForLTO) {
    // A strong symbol beats other files' weak ones. The comdat merges it with the strong ones of other files that
    // stage.
    F.setComdat(F.getParent()->getOrInsertComdat((F.getName() + ".guarded").str()));
    F.setLinkage(GlobalValue::ExternalLinkage);
  } else if (canBeCopied(F) && any_of(F.uses(), isDirectCall)) {
    // ThinLTO would keep two strong symbols, so only the direct calls can be sent to a guarded copy.
    ValueToValueMapTy Map;
    F.replaceUsesWithIf(CloneFunction(&F, Map), isDirectCall);
  }
}

SetVector<Function *> chooseGuardedFunctions(Module &M, bool IsForLTO) {
  const SetVector<const Function *> Excluded = functionsBelowTheRuntime(M);
  SetVector<Function *> Chosen;
  for (Function &F : M) { // Clones are appended to the module, so this loop visits them too.
    if (F.isDeclarationForLinker() || F.hasFnAttribute(Attribute::Naked) || F.isPresplitCoroutine() ||
        Excluded.contains(&F))
      continue;
    Chosen.insert(&F);
    preferThisCopy(F, IsForLTO);
    if (!F.doesNotAccessMemory())
      dropMemoryPromises(F); // Link-time optimisation would still believe them.
  }
  return Chosen;
}

} // namespace ferry
