#include "Proof/Strip.h"

#include "Kernel/Checks.h"
#include "Kernel/Markers.h"

using namespace llvm;

namespace ferry {

uint64_t stripProofMarkers(const KernelCode &Code) {
  uint64_t PartialBytes = 0;
  for (Instruction *I : Code.instructions()) {
    if (isMarker(I, Marker::ReservePartials))
      PartialBytes = constantArgument(I, 0);
    if (isMarker(I, Marker::Opaque) || isMarker(I, Marker::Permuted))
      I->replaceAllUsesWith(I->getOperand(0));
    if (is_contained({Marker::Access, Marker::ReservePartials, Marker::Concluding, Marker::Opaque, Marker::Permuted,
                      Marker::Part},
                     markerOf(I)))
      I->eraseFromParent();
  }
  return PartialBytes;
}

void stripBoundsChecks(const KernelCode &Code, ArrayRef<abi::FaultSite> Faults) {
  for (Function *F : Code.functions())
    removeChecks(*F, [&](const BranchInst &, uint64_t Fault) { return isBoundsFault(Faults[Fault].kind); });
}

} // namespace ferry
