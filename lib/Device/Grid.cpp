#include "Device/Grid.h"

#include "Device/Machine.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

using abi::ValueKind;

/// Wraps `Call` in `for (i = First; i < Limit; i += Step)`, and returns `i`.
static Value *repeat(Instruction &Call, Value *First, Value *Limit, Value *Step) {
  BasicBlock *Before = Call.getParent();
  BasicBlock *Header = SplitBlock(Before, Call.getIterator());
  BasicBlock *Body = SplitBlock(Header, Call.getIterator());
  BasicBlock *Latch = SplitBlock(Body, std::next(Call.getIterator()));
  BasicBlock *After = SplitBlock(Latch, Latch->begin());
  Header->getTerminator()->eraseFromParent();

  IRBuilder<> Builder(Header);
  PHINode *Counter = Builder.CreatePHI(First->getType(), 2);
  Builder.CreateCondBr(Builder.CreateICmpSLT(Counter, Limit), Body, After);
  Builder.SetInsertPoint(Latch->getTerminator());
  Counter->addIncoming(First, Before);
  Counter->addIncoming(Builder.CreateNSWAdd(Counter, Step), Latch);
  Latch->getTerminator()->setSuccessor(0, Header);
  return Counter;
}

static Value *cpuIndex(Instruction &Call, unsigned Dimension) {
  IRBuilder<> Builder(&Call);
  Value *Task = Instance::read(Builder, ContextField::Task);
  const auto Bound = [&](size_t Array) {
    Value *Address = Builder.CreateInBoundsPtrAdd(Task, Builder.getInt64(Array + (Dimension * sizeof(int64_t))));
    return Builder.CreateLoad(Builder.getInt64Ty(), Address);
  };
  Value *First = Bound(offsetof(abi::CpuTask, begin));
  return repeat(Call, First, Bound(offsetof(abi::CpuTask, end)), Builder.getInt64(1));
}

static Value *gpuIndex(const Instance &In, Instruction &Call, unsigned Dimension) {
  IRBuilder<> Builder(&Call);
  Type *Wide = Builder.getInt64Ty();
  const GridPosition Place = gridPosition(Builder, In.Family, In.K.Plan.indices.size() - 1 - Dimension);
  Value *Begin = In.launchValue(Builder, {.kind = ValueKind::begin, .source = Dimension}, Wide);
  Value *Extent = In.launchValue(Builder, {.kind = ValueKind::extent, .source = Dimension}, Wide);

  Value *Position = nullptr;
  if (In.Variant == abi::Variant::tuned) {
    Value *Narrow = Builder.CreateAdd(Builder.CreateMul(Place.Block, Place.BlockSize), Place.Thread);
    Position = Builder.CreateZExt(Narrow, Wide);
    Value *InRange = Builder.CreateICmpULT(Narrow, Builder.CreateTrunc(Extent, Narrow->getType()));
    Call.moveBefore(SplitBlockAndInsertIfThen(InRange, Call.getIterator(), /*Unreachable=*/false)->getIterator());
  } else {
    Value *BlockSize = Builder.CreateZExt(Place.BlockSize, Wide);
    Value *First = Builder.CreateAdd(Builder.CreateMul(Builder.CreateZExt(Place.Block, Wide), BlockSize),
                                     Builder.CreateZExt(Place.Thread, Wide));
    Position = repeat(Call, First, Extent, Builder.CreateMul(Builder.CreateZExt(Place.GridSize, Wide), BlockSize));
  }
  Builder.SetInsertPoint(&Call);
  return Builder.CreateNSWAdd(Begin, Position);
}

void mapOntoGrid(const Instance &In) {
  if (In.body().use_empty())
    return;
  auto &Call = *cast<Instruction>(In.body().user_back());
  for (unsigned Dimension = 0; Dimension < In.K.Plan.indices.size(); ++Dimension) {
    Value *Index = In.Family == abi::Family::cpu ? cpuIndex(Call, Dimension) : gpuIndex(In, Call, Dimension);
    IRBuilder<> Builder(&Call);
    Builder.CreateStore(Index,
                        Instance::fieldAddress(Builder, In.thread().getArg(0), ContextField::FirstIndex, Dimension));
  }
}

} // namespace ferry
