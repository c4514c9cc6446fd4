// SPIR-V's pointers have types, which the back end guesses from their uses. It would shrink a variable to the type of
// one such use, and let a phi join pointers of different types. But an offset in bytes always gives a pointer to bytes.
// So each other pointer gets an offset of zero, which is all that uses it.

#include "Target/SPIRV/Legalize.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/NoFolder.h"

using namespace llvm;

namespace ferry::spirv {

void pointToBytes(Function &F) {
  MapVector<Value *, SmallVector<Use *>> Pointers;
  for (Instruction &I : instructions(F))
    for (Use &Operand : I.operands())
      if (Operand->getType()->isPointerTy() && !isa<GetElementPtrInst, Function>(Operand))
        Pointers[Operand].push_back(&Operand);

  IRBuilder<NoFolder> Builder(F.getContext());
  for (const auto &[Pointer, Uses] : Pointers) {
    auto *Defined = dyn_cast<Instruction>(Pointer);
    Builder.SetInsertPoint(Defined ? Defined->getInsertionPointAfterDef().value_or(F.front().begin())
                                   : F.front().begin());
    Type *Held = nullptr;
    if (const auto *Local = dyn_cast<AllocaInst>(Pointer))
      Held = Local->getAllocatedType();
    else if (const auto *Global = dyn_cast<GlobalVariable>(Pointer))
      Held = Global->getValueType();
    // A variable keeps its own type only if that is the one by which it is first used.
    Value *Start = Held ? Builder.CreateConstGEP1_64(Held, Pointer, 0) : Pointer;
    Start = Builder.CreatePtrAdd(Start, Builder.getInt64(0));
    for (Use *U : Uses)
      U->set(Start);
  }
}

} // namespace ferry::spirv
