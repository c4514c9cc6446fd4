#include "Memory/SharedMemory.h"

#include "Kernel/Markers.h"
#include "Target/Target.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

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
  const uint64_t MaxBytes = targetOf(Code.module()).traits().MostSharedBytes;
  uint64_t Total = 0;
  for (Instruction *I : Code.instructions()) {
    if (!isMarker(I, Marker::Shared) && !isMarker(I, Marker::WritableShared))
      continue;
    const uint64_t Bytes = constantArgument(I, 0);
    const Align Alignment(constantArgument(I, 1));
    Total = alignTo(Total, Alignment) + Bytes;
    if (Total > MaxBytes)
      Found.report(Problem::Limit, *I,
                   {"its team needs more than " + std::to_string(MaxBytes >> 10) + " KiB of shared memory"});

    GlobalVariable *Shared = createSharedMemory(Code.module(), Bytes, Alignment);
    if (isMarker(I, Marker::WritableShared))
      Shared->setMetadata(WritableMetadata, MDNode::get(I->getContext(), {}));
    I->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(Shared, I->getType()));
    I->eraseFromParent();
  }
}

uint32_t takeSharedMemoryFromLaunch(Function &Run) {
  Module &M = *Run.getParent();
  const TargetTraits &Traits = targetOf(M).traits();
  SmallSetVector<Constant *, 32> Reached(from_range, std::array{&Run});
  SmallVector<GlobalVariable *> Variables;
  const auto AddOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<GlobalObject, ConstantExpr>(Operand))
        Reached.insert(cast<Constant>(Operand));
  };
  for (size_t Next = 0; Next < Reached.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    if (auto *F = dyn_cast<Function>(Reached[Next]))
      for_each(instructions(*F), AddOperands);
    else if (auto *Variable = dyn_cast<GlobalVariable>(Reached[Next]); !Variable)
      AddOperands(*Reached[Next]);
    else if (Variable->getAddressSpace() == Traits.SharedAddressSpace)
      Variables.push_back(Variable);

  sort(Variables, [](const auto *A, const auto *B) { return A->getAlign().valueOrOne() > B->getAlign().valueOrOne(); });
  SmallVector<uint64_t> Offsets;
  uint64_t Total = 0;
  for (const GlobalVariable *Variable : Variables)
    Total = Offsets.emplace_back(alignTo(Total, Variable->getAlign().valueOrOne())) +
            M.getDataLayout().getTypeAllocSize(Variable->getValueType());
  if (Total <= Traits.MostDeclaredSharedBytes)
    return 0;

  IRBuilder<> Builder(M.getContext());
  const std::string Name = "ferry_given_" + std::to_string(M.size()); // LLVM would add a dot, which PTX does not allow.
  auto *Given =
      new GlobalVariable(M, ArrayType::get(Builder.getInt8Ty(), 0), /*isConstant=*/false, GlobalValue::ExternalLinkage,
                         nullptr, Name, nullptr, GlobalValue::NotThreadLocal, Traits.SharedAddressSpace);
  Given->setAlignment(Variables.front()->getAlign());
  for (const auto &[Variable, Offset] : zip(Variables, Offsets)) {
    convertUsersOfConstantsToInstructions(Variable);
    Value *Place = Builder.CreatePtrAdd(Given, Builder.getInt64(Offset));
    Variable->replaceUsesWithIf(Place, [&](const Use &U) {
      auto *I = dyn_cast<Instruction>(U.getUser());
      return I && Reached.contains(I->getFunction());
    });
  }
  return Total;
}

} // namespace ferry
