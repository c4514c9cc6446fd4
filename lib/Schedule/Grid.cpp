#include "Schedule/Grid.h"

#include "Target/Machine.h"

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

namespace {

/// The code around one call.
struct Mapper {
  ArgumentBlock &Arguments;
  abi::Family Family;
  Value *Block, *Task;
  CallInst &Call;

  [[nodiscard]] const abi::Plan &plan() const { return Arguments.kernel().Plan; }

  /// A GPU thread's first place in a dimension, counted from `Begin`, and how many threads there are that way.
  struct Axis {
    Value *Begin, *Extent, *Position, *Threads;
  };

  /// With `IsNarrow`, the runtime has seen to it that the threads number less than 2^32.
  [[nodiscard]] Axis axis(unsigned Dimension, bool IsNarrow) const {
    IRBuilder<> Builder(&Call);
    Type *Wide = Builder.getInt64Ty();
    const GridPosition Place = gridPosition(Builder, Family, plan().indices.size() - 1 - Dimension);
    const auto Widen = [&](Value *V) { return Builder.CreateZExt(V, IsNarrow ? V->getType() : Wide); };
    Value *Position =
        Builder.CreateAdd(Builder.CreateMul(Widen(Place.Block), Widen(Place.BlockSize)), Widen(Place.Thread));
    Value *Extent = Arguments.load(Builder, Block, {.kind = ValueKind::index_count, .source = Dimension}, Wide);
    return {.Begin = Arguments.load(Builder, Block, {.kind = ValueKind::begin, .source = Dimension}, Wide),
            .Extent = Builder.CreateZExt(Builder.CreateTrunc(Extent, Position->getType()), Wide),
            .Position = Builder.CreateZExt(Position, Wide),
            .Threads = Builder.CreateZExt(Builder.CreateMul(Widen(Place.GridSize), Widen(Place.BlockSize)), Wide)};
  }

  /// For a team, the index of its first member.
  [[nodiscard]] Value *loopOverTask(unsigned Dimension) const {
    IRBuilder<> Builder(&Call);
    const auto Bound = [&](size_t Array) {
      return Builder.CreateLoad(
          Builder.getInt64Ty(),
          Builder.CreateInBoundsPtrAdd(Task, Builder.getInt64(Array + (Dimension * sizeof(int64_t)))));
    };
    Value *First = Bound(offsetof(abi::CpuTask, begin));
    return repeat(Call, First, Bound(offsetof(abi::CpuTask, end)),
                  Builder.getInt64(plan().team.empty() ? 1 : plan().team[Dimension]));
  }

  [[nodiscard]] Value *loopOverGrid(unsigned Dimension) const {
    const Axis Along = axis(Dimension, /*IsNarrow=*/false);
    Value *Position = repeat(Call, Along.Position, Along.Extent, Along.Threads);
    return IRBuilder<>(&Call).CreateNSWAdd(Along.Begin, Position);
  }

  [[nodiscard]] Value *takeOne(const Axis &Along) const {
    Value *InRange = IRBuilder<>(&Call).CreateICmpULT(Along.Position, Along.Extent);
    Call.moveBefore(SplitBlockAndInsertIfThen(InRange, Call.getIterator(), /*Unreachable=*/false)->getIterator());
    return IRBuilder<>(&Call).CreateNSWAdd(Along.Begin, Along.Position);
  }

  /// Makes a thread that has a second index take the coarse step. It fills that up with its first index.
  void takeSeveral(const Axis &Along, Lockstep Several) const {
    IRBuilder<> Builder(&Call);
    const auto Place = [&](unsigned Number) {
      return Builder.CreateAdd(Along.Position, Builder.CreateMul(Along.Threads, Builder.getInt64(Number)));
    };
    Instruction *Then = nullptr;
    Instruction *Else = nullptr;
    SplitBlockAndInsertIfThenElse(Builder.CreateICmpULT(Place(1), Along.Extent), Call.getIterator(), &Then, &Else);
    Call.moveBefore(Else->getIterator());
    Builder.SetInsertPoint(Then);
    SmallVector<Value *> All(Call.args());
    for (unsigned Number = 1; Number < Several.Indices; ++Number)
      All.push_back(
          Builder.CreateNSWAdd(Along.Begin, Builder.CreateSelect(Builder.CreateICmpULT(Place(Number), Along.Extent),
                                                                 Place(Number), Along.Position)));
    All.resize(Several.Step->arg_size(), Builder.getInt64(0));
    Builder.CreateCall(Several.Step, All);
  }

  /// Has a thread that loops over the grid take several indices in each round, while it has that many left, so that
  /// their loads can be in flight together. The order stays the same.
  [[nodiscard]] Value *loopInBatches(unsigned Dimension, Value *IndexSlot, unsigned Batch) const {
    const Axis Along = axis(Dimension, /*IsNarrow=*/false);
    IRBuilder<> Builder(&Call);
    Value *Reach = Builder.CreateMul(Along.Threads, Builder.getInt64(Batch - 1));
    Value *Limit = Builder.CreateSub(Along.Extent, Reach);
    Value *Stride = Builder.CreateAdd(Reach, Along.Threads);
    Instruction *Copy = Builder.Insert(Call.clone());
    Value *First = repeat(*Copy, Along.Position, Limit, Stride);
    Value *Number = repeat(*Copy, Builder.getInt64(0), Builder.getInt64(Batch), Builder.getInt64(1));
    Builder.SetInsertPoint(Copy);
    Builder.CreateStore(
        Builder.CreateNSWAdd(Along.Begin, Builder.CreateNSWAdd(First, Builder.CreateNSWMul(Number, Along.Threads))),
        IndexSlot);
    Value *Position = repeat(Call, First, Along.Extent, Along.Threads);
    return IRBuilder<>(&Call).CreateNSWAdd(Along.Begin, Position);
  }
};

} // namespace

void mapOntoGrid(const Instance &In) {
  if (In.body().use_empty())
    return;
  auto &Call = *cast<CallInst>(In.body().user_back());
  IRBuilder<> Builder(&Call);
  const Mapper Map{.Arguments = In.Arguments,
                   .Family = In.Family,
                   .Block = Instance::read(Builder, ContextField::Block),
                   .Task = Instance::read(Builder, ContextField::Task),
                   .Call = Call};
  const bool IsTuned = In.Variant == abi::Variant::tuned;
  const bool Reduces = In.K.Plan.partial_bytes != 0;
  constexpr unsigned Batch = 4;
  constexpr unsigned LongestInBatches = 150;
  const bool Batches = IsTuned && Reduces && In.K.Coarsens && In.K.Plan.team.empty() &&
                       In.body().getInstructionCount() <= LongestInBatches;

  if (Batches && In.Family != abi::Family::cpu)
    In.K.Plan.indices_per_thread = Batch;

  for (unsigned Dimension = 0; Dimension < In.K.Plan.indices.size(); ++Dimension) {
    Builder.SetInsertPoint(&Call);
    Value *Slot = Instance::fieldAddress(Builder, In.thread().getArg(0), ContextField::FirstIndex, Dimension);
    Value *Index = nullptr;
    if (In.Family == abi::Family::cpu)
      Index = Map.loopOverTask(Dimension);
    else if (IsTuned && !Reduces)
      Index = Map.takeOne(Map.axis(Dimension, /*IsNarrow=*/true));
    else if (Batches && Dimension + 1 == In.K.Plan.indices.size())
      Index = Map.loopInBatches(Dimension, Slot, Batch);
    else
      Index = Map.loopOverGrid(Dimension);
    IRBuilder<>(&Call).CreateStore(Index, Slot);
  }
}

Function *spread(Function &Step, Lockstep Several, ArgumentBlock &Arguments, abi::Family Family) {
  Function *Run = declareRun(*Step.getParent());
  IRBuilder<> Builder(BasicBlock::Create(Step.getContext(), "", Run));
  auto All = to_vector_of<Value *>(make_pointer_range(Run->args()));
  All.resize(StepParameters, Builder.getInt64(0));
  CallInst *Call = Builder.CreateCall(&Step, All);
  Builder.CreateRetVoid();

  const Mapper Map{.Arguments = Arguments, .Family = Family, .Block = All[0], .Task = All[1], .Call = *Call};
  const Mapper::Axis Slowest = Family == abi::Family::cpu ? Mapper::Axis() : Map.axis(0, /*IsNarrow=*/true);
  for (unsigned Dimension = 0; Dimension < Map.plan().indices.size(); ++Dimension)
    Call->setArgOperand(FirstIndexParameter + Dimension,
                        Family == abi::Family::cpu
                            ? Map.loopOverTask(Dimension)
                            : Map.takeOne(Dimension == 0 ? Slowest : Map.axis(Dimension, /*IsNarrow=*/true)));
  if (Several.Step)
    Map.takeSeveral(Slowest, Several);
  return Run;
}

} // namespace ferry
