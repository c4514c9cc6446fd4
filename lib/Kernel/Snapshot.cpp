#include "Kernel/Snapshot.h"

using namespace llvm;

namespace ferry {

void Snapshot::discardCopies() {
  for (Function *Copy : Copies)
    Copy->dropAllReferences();
  for (Function *Copy : std::exchange(Copies, {}))
    Copy->eraseFromParent();
}

void Snapshot::restore() {
  for (const auto &[F, Copy] : zip(Originals.functions(), Copies)) {
    F->dropAllReferences();
    F->splice(F->end(), Copy);
    for (const auto &[Own, Copied] : zip(F->args(), Copy->args()))
      Copied.replaceAllUsesWith(&Own);
    F->copyMetadata(Copy, 0);
    Copy->replaceAllUsesWith(F);
  }
  discardCopies();
  Copies = Originals.clone().functions();
}

} // namespace ferry
