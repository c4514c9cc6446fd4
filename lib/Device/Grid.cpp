#include "Device/Grid.h"

#include "Device/CpuTeams.h"
#include "Device/Machine.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

using abi::ValueKind;

Value *repeat(Instruction &Call, Value *First, Value *Limit, Value *Step) {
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

/// For a team, the index of its first member.
static Value *cpuIndex(const Instance &In, Instruction &Call, unsigned Dimension) {
  IRBuilder<> Builder(&Call);
  const auto Bound = [&](size_t Array) {
    return Instance::readTask(Builder, Array + (Dimension * sizeof(int64_t)), Builder.getInt64Ty());
  };
  Value *First = Bound(offsetof(abi::CpuTask, begin));
  return repeat(Call, First, Bound(offsetof(abi::CpuTask, end)),
                Builder.getInt64(In.hasCpuTeams() ? In.K.Plan.team[Dimension] : 1));
}

static Value *gpuIndex(const Instance &In, Instruction &Call, unsigned Dimension) {
  IRBuilder<> Builder(&Call);
  Type *Wide = Builder.getInt64Ty();
  const GridPosition Place = gridPosition(Builder, In.Family, In.K.Plan.indices.size() - 1 - Dimension);
  Value *Begin = In.launchValue(Builder, {.kind = ValueKind::begin, .source = Dimension}, Wide);
  Value *Extent = In.launchValue(Builder, {.kind = ValueKind::extent, .source = Dimension}, Wide);

  Value *Position = nullptr;
  if (In.Variant == abi::Variant::tuned && In.K.Plan.partial_bytes == 0) {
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
  auto &Call = *cast<CallInst>(In.body().user_back());
  SmallVector<Value *> Indices;
  for (unsigned Dimension = 0; Dimension < In.K.Plan.indices.size(); ++Dimension) {
    Value *Index = In.Family == abi::Family::cpu ? cpuIndex(In, Call, Dimension) : gpuIndex(In, Call, Dimension);
    Indices.push_back(Index);
    IRBuilder<> Builder(&Call);
    Builder.CreateStore(Index,
                        Instance::fieldAddress(Builder, In.thread().getArg(0), ContextField::FirstIndex, Dimension));
  }
  if (In.hasCpuTeams())
    runTeam(In, Call, Indices);
}

} // namespace ferry
