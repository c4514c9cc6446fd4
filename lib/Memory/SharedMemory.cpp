#include "Memory/SharedMemory.h"

#include "Kernel/Markers.h"
#include "Target/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

GlobalVariable *createSharedMemory(Module &M, uint64_t Bytes, Align Alignment) {
  const TargetTraits &Traits = targetOf(M).traits();
  Type *Storage = ArrayType::get(Type::getInt8Ty(M.getContext()), Bytes);
  auto *Shared =
      new GlobalVariable(M, Storage, /*isConstant=*/false, GlobalValue::InternalLinkage, UndefValue::get(Storage),
                         "ferry_shared", nullptr, Traits.SharedMemoryMode, Traits.SharedAddressSpace);
  Shared->setAlignment(std::max(Alignment, Align(16))); // So that neighbours can be loaded together.
  return Shared;
}

void allocateSharedMemory(const KernelCode &Code, Findings &Found) {
  constexpr uint64_t MaxBytes = 48 << 10; // What every GPU gives a block.
  uint64_t Total = 0;
  for (Instruction *I : Code.instructions()) {
    if (!isMarker(I, Marker::Shared))
      continue;
    const uint64_t Bytes = constantArgument(I, 0);
    const Align Alignment(constantArgument(I, 1));
    Total = alignTo(Total, Alignment) + Bytes;
    if (Total > MaxBytes)
      Found.report(Problem::Limit, *I,
                   {"its team needs more than " + std::to_string(MaxBytes >> 10) + " KiB of shared memory"});

    GlobalVariable *Shared = createSharedMemory(Code.module(), Bytes, Alignment);
    I->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(Shared, I->getType()));
    I->eraseFromParent();
  }
}

} // namespace ferry
