#include "Schedule/Mapping.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

using abi::ValueKind;

Value *wrapInLoop(Instruction &Work, Value *First, Value *Limit, Value *Stride) {
  BasicBlock *Before = Work.getParent();
  BasicBlock *Header = SplitBlock(Before, Work.getIterator());
  BasicBlock *Body = SplitBlock(Header, Work.getIterator());
  BasicBlock *Latch = SplitBlock(Body, std::next(Work.getIterator()));
  BasicBlock *After = SplitBlock(Latch, Latch->begin());
  Header->getTerminator()->eraseFromParent();

  IRBuilder<> Builder(Header);
  PHINode *Counter = Builder.CreatePHI(First->getType(), 2);
  Builder.CreateCondBr(Builder.CreateICmpSLT(Counter, Limit), Body, After);
  Builder.SetInsertPoint(Latch->getTerminator());
  Counter->addIncoming(First, Before);
  Counter->addIncoming(Builder.CreateNSWAdd(Counter, Stride), Latch);
  Latch->getTerminator()->setSuccessor(0, Header);
  return Counter;
}

namespace {

/// Builds the loops and tests around the call that does one index's work. Each method wraps the call once more, and
/// most return the index that the call is then to have in the dimension at that place.
struct Mapper {
  const Scheduling &S;
  Value *Block, *Task;
  CallInst &Call;

  /// One dimension of a launch, as a thread of the grid sees it.
  struct Axis {
    Value *Begin, *Count;      ///< The first index, and how many there are.
    Value *Position, *Threads; ///< The thread's place in the grid, and how many threads there are that way.
  };

  /// `IsNarrow` has the position computed in 32 bits. That is enough if the grid covers the indices, since the runtime
  /// makes no grid that is wider.
  [[nodiscard]] Axis axis(unsigned At, bool IsNarrow) const {
    const unsigned Dimension = S.dimensionAt(At);
    IRBuilder<> Builder(&Call);
    Type *Wide = Builder.getInt64Ty();
    GridPosition Place = S.target().gridPosition(Builder, Task, S.rank() - 1 - At);
    if (S.Shape && S.rank() == 2 && At == 0) { // The second axis of a grid is short, so it goes on along the third.
      const GridPosition Further = S.target().gridPosition(Builder, Task, 2);
      Place.Block = Builder.CreateAdd(Builder.CreateMul(Further.Block, Place.GridSize), Place.Block);
      Place.GridSize = Builder.CreateMul(Further.GridSize, Place.GridSize);
    }
    const auto Widen = [&](Value *V) { return Builder.CreateZExt(V, IsNarrow ? V->getType() : Wide); };
    Value *Position =
        Builder.CreateAdd(Builder.CreateMul(Widen(Place.Block), Widen(Place.BlockSize)), Widen(Place.Thread));
    Value *Count = S.Arguments.load(Builder, Block, {.kind = ValueKind::index_count, .source = Dimension}, Wide);
    return {.Begin = S.Arguments.load(Builder, Block, {.kind = ValueKind::begin, .source = Dimension}, Wide),
            .Count = Builder.CreateZExt(Builder.CreateTrunc(Count, Position->getType()), Wide),
            .Position = Builder.CreateZExt(Position, Wide),
            .Threads = Builder.CreateZExt(Builder.CreateMul(Widen(Place.GridSize), Widen(Place.BlockSize)), Wide)};
  }

  /// A kernel with a team is called once for each team, with the index of its first member.
  [[nodiscard]] Value *loopOverTask(unsigned At) const {
    IRBuilder<> Builder(&Call);
    const auto Bound = [&](size_t Array) {
      return Builder.CreateLoad(Builder.getInt64Ty(),
                                Builder.CreateInBoundsPtrAdd(Task, Builder.getInt64(Array + (At * sizeof(int64_t)))));
    };
    Value *First = Bound(offsetof(abi::CpuTask, begin));
    return wrapInLoop(Call, First, Bound(offsetof(abi::CpuTask, end)),
                      Builder.getInt64(S.Plan.team.empty() ? 1 : S.Plan.team[At]));
  }

  /// It starts from `Resume` if that is given.
  [[nodiscard]] Value *loopOverGrid(unsigned At, Value *Resume) const {
    const Axis Along = axis(At, /*IsNarrow=*/false);
    Value *Position = wrapInLoop(Call, Resume ? Resume : Along.Position, Along.Count, Along.Threads);
    return IRBuilder<>(&Call).CreateNSWAdd(Along.Begin, Position);
  }

  /// A stencil's rows start at 1, so each warp would write parts of sectors at both its ends. If the grid has room,
  /// this leaves its first threads idle, so that the other warps start at multiples of their size.
  [[nodiscard]] Axis aligned(Axis Along) const {
    IRBuilder<> Builder(&Call);
    constexpr unsigned Warp = 32;
    const abi::Value Setting{.kind = ValueKind::setting, .source = static_cast<uint32_t>(abi::Setting::lead)};
    Value *Lead = Builder.CreateAnd(
        S.Shape ? S.Arguments.load(Builder, Block, Setting, Builder.getInt64Ty()) : Along.Begin, Warp - 1);
    Lead = Builder.CreateSelect(Builder.CreateICmpULE(Builder.CreateAdd(Along.Count, Lead), Along.Threads), Lead,
                                Builder.getInt64(0));
    Along.Position = Builder.CreateZExt(
        Builder.CreateTrunc(Builder.CreateSub(Along.Position, Lead), Builder.getInt32Ty()), Builder.getInt64Ty());
    return Along;
  }

  /// Gives each thread that many neighbouring indices, unless the grid has a thread for every index.
  [[nodiscard]] Axis inRuns(Axis Along, unsigned Length) const {
    IRBuilder<> Builder(&Call);
    Value *IsShort = Builder.CreateICmpULT(Along.Threads, Along.Count);
    Along.Position =
        Builder.CreateMul(Along.Position, Builder.CreateSelect(IsShort, Builder.getInt64(Length), Builder.getInt64(1)));
    Along.Threads = Builder.CreateSelect(IsShort, Builder.getInt64(1), Along.Threads);
    return Along;
  }

  [[nodiscard]] Value *takeOne(const Axis &Along) const {
    Value *InRange = IRBuilder<>(&Call).CreateICmpULT(Along.Position, Along.Count);
    Call.moveBefore(SplitBlockAndInsertIfThen(InRange, Call.getIterator(), /*Unreachable=*/false)->getIterator());
    return IRBuilder<>(&Call).CreateNSWAdd(Along.Begin, Along.Position);
  }

  /// Has a thread that has a second index call the lockstep function instead. Its indices lie `Threads` apart.
  /// It repeats its first index in place of any that it lacks.
  void takeSeveral(const Axis &Along, Lockstep Several) const {
    IRBuilder<> Builder(&Call);
    const auto Place = [&](unsigned Number) {
      return Builder.CreateAdd(Along.Position, Builder.CreateMul(Along.Threads, Builder.getInt64(Number)));
    };
    Instruction *Then = nullptr;
    Instruction *Else = nullptr;
    SplitBlockAndInsertIfThenElse(Builder.CreateICmpULT(Place(1), Along.Count), Call.getIterator(), &Then, &Else);
    Call.moveBefore(Else->getIterator());
    Builder.SetInsertPoint(Then);
    SmallVector<Value *> All(Call.args());
    for (unsigned Number = 1; Number < Several.Indices; ++Number)
      All.push_back(
          Builder.CreateNSWAdd(Along.Begin, Builder.CreateSelect(Builder.CreateICmpULT(Place(Number), Along.Count),
                                                                 Place(Number), Along.Position)));
    All.resize(Several.Code->arg_size(), Builder.getInt64(0));
    Builder.CreateCall(Several.Code, All);
  }

  /// Ahead of the call, takes `Batch` of the thread's indices at a time for as long as that many are left, so that
  /// their loads can be in flight together. They differ along the slowest axis, and the grid must cover the others, so
  /// their order stays the same. Returns the position from which the thread goes on.
  [[nodiscard]] Value *runBatches(unsigned Batch, function_ref<void(unsigned, Value *, Instruction &)> SetIndex) const {
    const Axis Along = axis(0, /*IsNarrow=*/false);
    IRBuilder<> Builder(&Call);
    Value *Spread = Builder.CreateMul(Along.Threads, Builder.getInt64(Batch - 1));
    Value *Limit = Builder.CreateSub(Along.Count, Spread);
    for (unsigned At = 1; At < S.rank(); ++At) {
      const Axis Other = axis(At, /*IsNarrow=*/false);
      Value *HasOne = Builder.CreateAnd(Builder.CreateICmpULT(Other.Position, Other.Count),
                                        Builder.CreateICmpULE(Other.Count, Other.Threads));
      Limit = Builder.CreateSelect(HasOne, Limit, Builder.getInt64(0));
      SetIndex(At, Builder.CreateNSWAdd(Other.Begin, Other.Position), Call);
    }
    Value *Stride = Builder.CreateAdd(Spread, Along.Threads);
    Instruction *Copy = Builder.Insert(Call.clone());
    Value *First = wrapInLoop(*Copy, Along.Position, Limit, Stride);
    Value *Number = wrapInLoop(*Copy, Builder.getInt64(0), Builder.getInt64(Batch), Builder.getInt64(1));
    Builder.SetInsertPoint(Copy);
    SetIndex(
        0, Builder.CreateNSWAdd(Along.Begin, Builder.CreateNSWAdd(First, Builder.CreateNSWMul(Number, Along.Threads))),
        *Copy);
    return First;
  }
};

} // namespace

MappedRun mapThread(const Instance &In, abi::Mapping How, unsigned Batch) {
  assert((How != abi::Mapping::task_loop) == In.usesGrid() && "the markers were lowered for the other schedule");
  assert((Batch == 1 || How == abi::Mapping::grid_loop) && "only a loop over the grid has batches");
  // A body that does nothing may no longer be called.
  if (In.body().use_empty())
    return {.Run = &defineRun(In), .Mapping = How};

  assert(In.body().hasOneUse() && "the thread function calls the body once");
  auto &Call = *cast<CallInst>(In.body().user_back());
  IRBuilder<> Builder(&Call);
  const Mapper Map{.S = In,
                   .Block = Instance::read(Builder, ContextField::Block),
                   .Task = Instance::read(Builder, ContextField::Task),
                   .Call = Call};
  // A thread of a grid goes through its indices in the serial order, by which a reduction breaks ties.
  auto Places = to_vector(seq(In.rank()));
  if (How != abi::Mapping::task_loop)
    sort(Places, [&](unsigned A, unsigned B) { return In.dimensionAt(A) < In.dimensionAt(B); });
  const auto SetIndex = [&](unsigned At, Value *Index, Instruction &Before) {
    Builder.SetInsertPoint(&Before);
    Builder.CreateStore(
        Index, Instance::fieldAddress(Builder, In.thread().getArg(0), ContextField::FirstIndex, In.dimensionAt(At)));
  };
  Value *AfterBatches = Batch > 1 ? Map.runBatches(Batch, SetIndex) : nullptr;
  for (const unsigned At : Places)
    if (How == abi::Mapping::task_loop)
      SetIndex(At, Map.loopOverTask(At), Call);
    else if (How == abi::Mapping::grid_cover)
      SetIndex(At, Map.takeOne(Map.axis(At, /*IsNarrow=*/true)), Call);
    else
      SetIndex(At, Map.loopOverGrid(At, At == 0 ? AfterBatches : nullptr), Call);
  return {.Run = &defineRun(In), .Mapping = How, .IndicesPerThread = Batch};
}

MappedRun mapPerIndex(Function &PerIndex, Lockstep Several, const Scheduling &S) {
  assert(PerIndex.arg_size() == PerIndexParameters && "this is not a per-index function");
  Function &Run = declareRun(S.module());
  IRBuilder<> Builder(BasicBlock::Create(Run.getContext(), "", &Run));
  auto All = to_vector_of<Value *>(make_pointer_range(Run.args()));
  All.resize(PerIndexParameters, Builder.getInt64(0));
  CallInst *Call = Builder.CreateCall(&PerIndex, All);
  Builder.CreateRetVoid();

  const Mapper Map{.S = S, .Block = All[0], .Task = All[1], .Call = *Call};
  if (!S.usesGrid()) {
    assert(!Several.Code && "only the threads of a grid take several indices in lockstep");
    for (unsigned At = 0; At < S.rank(); ++At)
      Call->setArgOperand(FirstIndexParameter + At, Map.loopOverTask(At));
    return {.Run = &Run, .Mapping = abi::Mapping::task_loop};
  }

  // Along the fastest dimension, neighbouring threads must keep neighbouring indices. Along another, one thread's
  // neighbouring indices share what a stencil loads.
  Mapper::Axis Slowest = Map.axis(0, /*IsNarrow=*/true);
  if (S.rank() > 1 && Several.Code)
    Slowest = Map.inRuns(Slowest, Several.Indices);
  Call->setArgOperand(FirstIndexParameter, Map.takeOne(Slowest));
  for (unsigned At = 1; At < S.rank(); ++At) {
    const Mapper::Axis Along = Map.axis(At, /*IsNarrow=*/true);
    Call->setArgOperand(FirstIndexParameter + At, Map.takeOne(At + 1 == S.rank() ? Map.aligned(Along) : Along));
  }
  if (Several.Code)
    Map.takeSeveral(Slowest, Several);
  return {.Run = &Run, .Mapping = abi::Mapping::grid_cover, .IndicesPerThread = Several.Indices};
}

} // namespace ferry
