#include "Proof/Collectives.h"

#include "Kernel/Divergence.h"
#include "Kernel/Markers.h"

using namespace llvm;

namespace ferry {

void checkCollectives(const KernelCode &Code, Findings &Found) {
  const ControlFlow Flow(*Code.Body);
  const Divergence Members(*Code.Body, Flow);
  for (const Instruction *I : Code.instructions()) {
    if (!isMarker(I, Marker::Barrier) || I->getFunction() == Code.Thread)
      continue;
    const Instruction *Branch = Members.branchBefore(I->getParent());
    // A barrier in a recursive function is always refused, and so is one on the way to a fault that may not happen.
    if (!Branch && I->getFunction() == Code.Body &&
        (!Flow.isDoomed(I->getParent()) || Flow.isDoomed(&Code.Body->getEntryBlock())))
      continue;
    Found.report(Problem::DivergentCollective, *I, {}, Branch);
  }
}

} // namespace ferry
