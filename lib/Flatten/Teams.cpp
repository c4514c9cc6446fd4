#include "Flatten/Teams.h"

#include "Kernel/Divergence.h"
#include "Kernel/Markers.h"
#include "Target/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

void allocateSharedMemory(Kernel &K) {
  constexpr uint64_t MaxBytes = 48 << 10; // What every GPU gives a block.
  Module &M = *K.Body->getParent();
  const TargetTraits &Traits = targetOf(M).traits();
  uint64_t Total = 0;
  for (Instruction *I : K.instructions()) {
    if (!isMarker(I, Marker::Shared))
      continue;
    const uint64_t Bytes = constantArgument(I, 0);
    const Align Alignment(constantArgument(I, 1));
    Total = alignTo(Total, Alignment) + Bytes;
    if (Total > MaxBytes)
      K.report(Problem::Limit, *I,
               {"its team needs more than " + std::to_string(MaxBytes >> 10) + " KiB of shared memory"});

    Type *Storage = ArrayType::get(Type::getInt8Ty(M.getContext()), Bytes);
    auto *Shared =
        new GlobalVariable(M, Storage, /*isConstant=*/false, GlobalValue::InternalLinkage, UndefValue::get(Storage),
                           "ferry_shared", nullptr, Traits.SharedMemoryMode, Traits.SharedAddressSpace);
    Shared->setAlignment(std::max(Alignment, Align(16))); // So that neighbours can be loaded together.
    I->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(Shared, I->getType()));
    I->eraseFromParent();
  }
}

void checkCollectives(Kernel &K, const ControlFlow &Flow) {
  if (K.Plan.team.empty())
    return;
  const Divergence Members(*K.Body, Flow);
  for (const Instruction *I : K.instructions()) {
    if (!isMarker(I, Marker::Barrier) || I->getFunction() == K.Thread)
      continue;
    const Instruction *Branch = Members.branchBefore(I->getParent());
    if (!Branch && I->getFunction() == K.Body &&
        (!Flow.isDoomed(I->getParent()) || Flow.isDoomed(&K.Body->getEntryBlock())))
      continue;
    K.report(Problem::DivergentCollective, *I);
    if (Branch)
      K.Findings.back().Other = K.Files->chainOf(*Branch);
  }
}

} // namespace ferry
