#include "Kernel/Snapshot.h"

#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

void Snapshot::makeCopies() {
  for (Function *F : Originals) {
    ValueToValueMapTy Map;
    Copies.push_back(CloneFunction(F, Map));
  }
  // The copies must not count among the callers of the originals.
  for (const auto &[F, Copy] : zip(Originals, Copies))
    F->replaceUsesWithIf(Copy, [&](const Use &U) {
      const auto *Call = dyn_cast<CallInst>(U.getUser());
      return Call && is_contained(Copies, Call->getFunction());
    });
}

void Snapshot::discardCopies() {
  for (Function *Copy : Copies)
    Copy->dropAllReferences();
  for (Function *Copy : std::exchange(Copies, {}))
    Copy->eraseFromParent();
}

void Snapshot::restore() {
  for (const auto &[F, Copy] : zip(Originals, Copies)) {
    F->dropAllReferences();
    F->splice(F->end(), Copy);
    for (const auto &[Own, Copied] : zip(F->args(), Copy->args()))
      Copied.replaceAllUsesWith(&Own);
    F->copyMetadata(Copy, 0);
    Copy->replaceAllUsesWith(F);
  }
  discardCopies();
  makeCopies();
}

} // namespace ferry
