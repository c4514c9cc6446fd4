#include "Schedule/LateValues.h"

#include "Kernel/Markers.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

static void loadIfLate(const Instance &In, Instruction &Direct, uint32_t Bit) {
  // The allocations of local variables must stay in the first basic block.
  BasicBlock &First = *Direct.getParent();
  for (Instruction &Later : make_early_inc_range(make_range(Direct.getIterator(), First.end())))
    if (const auto *Local = dyn_cast<AllocaInst>(&Later); Local && Local->isStaticAlloca())
      Later.moveBefore(First.begin());

  const SmallVector<Use *> Uses(make_pointer_range(Direct.uses()));
  Instruction &Next = *Direct.getNextNode();
  IRBuilder<> Builder(&Next);
  const auto Load = [&](abi::ValueKind Kind, Type *Held) {
    return In.Arguments.load(Builder, Instance::read(Builder, ContextField::Block), {.kind = Kind}, Held);
  };
  Value *Bits = Builder.CreateAnd(Load(abi::ValueKind::late_values, Builder.getInt64Ty()), uint64_t{1} << Bit);
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(Builder.CreateIsNotNull(Bits), &Next, /*Unreachable=*/false));
  Value *Word = Builder.CreateBitCast(&Direct, Builder.getIntNTy(Direct.getType()->getScalarSizeInBits()));
  Value *Offset = Builder.CreateZExt(Builder.CreateTrunc(Word, Builder.getInt32Ty()), Builder.getInt64Ty());
  LoadInst *Late = Builder.CreateLoad(Direct.getType(),
                                      Builder.CreatePtrAdd(Load(abi::ValueKind::scalars, Builder.getPtrTy()), Offset));
  PHINode *Either = IRBuilder<>(&Next).CreatePHI(Direct.getType(), 2);
  Either->addIncoming(&Direct, &First);
  Either->addIncoming(Late, Late->getParent());
  for (Use *U : Uses)
    U->set(Either);
}

void acceptLateValues(const Instance &In) {
  // The general variant of a longer kernel could lose more to its checks than the wait for a value takes.
  constexpr unsigned Longest = 400;
  if (!In.usesGrid() || !In.Plan.team.empty() || In.Plan.recursive || !In.Plan.summary.loops.empty() ||
      In.body().getInstructionCount() > Longest)
    return;

  // A value qualifies if nothing reads it as anything but one number.
  MapVector<unsigned, SmallVector<Instruction *, 1>> Reads;
  SmallDenseSet<unsigned> Others(from_range, In.K.Summary.Inputs);
  for (const Form &Shape : In.K.Forms)
    Others.insert_range(Shape.Inputs);
  for (Function *F : make_second_range(In.Copies))
    for (Instruction &I : instructions(*F))
      if (isMarker(&I, Marker::Value) || isMarker(&I, Marker::InBlock)) {
        const unsigned Number = constantArgument(&I, 0);
        const abi::Value &Record = In.Arguments.record(Number);
        if ((I.getType()->isFloatTy() || I.getType()->isDoubleTy()) && Record.kind == abi::ValueKind::bytes &&
            8 * Record.size == I.getType()->getScalarSizeInBits())
          Reads[Number].push_back(&I);
        else
          Others.insert(Number);
      }
  for (const auto &[Number, Markers] : Reads)
    if (const std::optional<uint32_t> Bit = Others.contains(Number) ? std::nullopt : In.Arguments.allowLate(Number))
      for (Instruction *Direct : Markers)
        loadIfLate(In, *Direct, *Bit);
}

} // namespace ferry
