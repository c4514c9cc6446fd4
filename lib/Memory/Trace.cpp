#include "Memory/Trace.h"

#include "Memory/CodePointers.h"
#include "Memory/ForwardCopies.h"
#include "Memory/Lookups.h"

using namespace llvm;

namespace ferry {

std::unique_ptr<PointsTo> tracePointers(const KernelSignature &Signature, const KernelCode &Code,
                                        Simplifier &Simplify) {
  while (true) {
    auto Pointers = std::make_unique<PointsTo>(Signature, Code);
    if (!resolveCodePointers(Signature, Code, *Pointers) && !markLookups(Code, *Pointers) &&
        !forwardCopies(Code, *Pointers) && !copyPointersSingly(Code, *Pointers))
      return Pointers;
    for (Function *F : Code.functions())
      Simplify.thoroughly(*F);
  }
}

} // namespace ferry
