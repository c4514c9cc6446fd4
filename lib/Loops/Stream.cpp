#include "Loops/Stream.h"

#include "Loops/Batches.h"
#include "Loops/Dependence.h"
#include "Memory/SharedMemory.h"
#include "Writes/Operation.h"
#include "Writes/Values.h"

#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace ferry {

using detail::GridFact;

/// Puts the body in a counted loop over the numbers of all indices. With `IsNarrow`, each index lies within 31 bits.
static void loopOverIndices(Draft &D, bool IsNarrow) {
  const SmallVector<uint32_t, 3> Dimensions = D.orderInARow();
  const Region Whole = detachBody(*D.Body);
  const auto Markers = to_vector(make_filter_range(make_pointer_range(instructions(*D.Body)),
                                                   [](Instruction *I) { return isMarker(I, Marker::Index); }));
  Writer W(D.K, *D.Body->getEntryBlock().getTerminator());
  Value *Count = W.countOf(Dimensions);
  AllocaInst *Number = W.variable(W.getInt32(0));
  W.repeat([&] {
    const Writer::Values Indices = W.goTo(Dimensions, W.get(Number));
    for (Instruction *I : Markers)
      if (Value *Index = Indices[constantArgument(I, 0)])
        I->replaceAllUsesWith(IsNarrow ? W.CreateZExt(W.CreateTrunc(Index, W.getInt32Ty()), W.getInt64Ty(), "", true)
                                       : Index);
    W.run(Whole);
    W.CreateStore(W.plus(W.get(Number), 1), Number);
    return W.CreateICmpULT(W.get(Number), Count);
  });
  DominatorTree Dominators(*D.Body);
  PromoteMemToReg(Number, Dominators);
  countRounds(*D.Body, D.K.Arguments);
}

static CountedLoop loopOverIndicesIn(const Nest &Code) {
  return *CountedLoop::of(**Code.Flow.Loops.begin()); // NOLINT(bugprone-unchecked-optional-access): see above.
}

/// Has each thread take its share of that loop. Returns the size of a batch.
static unsigned shareIndices(Draft &D, const CountedLoop &Counted, const Fetches &Ahead, bool AllowsRuns) {
  const unsigned Batch =
      Counted.L->isInnermost() ? batchFor(2 * Ahead.words(), instructionsIn(*Counted.L), Ahead.Run > 4 ? 16 : 8) : 1;
  Writer W(D.K, Counted.back());
  OpenLoop Loop(W, Counted, {});
  Value *Threads = W.grid(GridFact::threads);
  runInBatches(W, Loop, Ahead,
               {.First = W.CreateAdd(W.CreateMul(W.grid(GridFact::block), Threads), W.grid(GridFact::thread)),
                .Stride = W.CreateMul(W.grid(GridFact::blocks), Threads),
                .Last = Counted.Last,
                .Batch = Batch,
                .Run = AllowsRuns ? std::clamp(Ahead.Run, 1U, Batch) : 1});
  Loop.close();
  return Batch;
}

/// A task of the CPU device takes consecutive indices instead.
static void shareIndicesAmongTasks(Draft &D, const CountedLoop &Counted) {
  Writer W(D.K, Counted.back());
  OpenLoop Loop(W, Counted, {});
  Value *Count = W.plus(Counted.Last, 1);
  Value *Each = W.pieces(Count, W.grid(GridFact::blocks));
  Value *First = W.CreateMul(Each, W.grid(GridFact::block));
  W.loop(First, W.lesser(W.CreateAdd(First, Each), Count), W.getInt32(1),
         [&](Value *Number) { Loop.runRound(Number); });
  Loop.close();
}

namespace {

/// A block's copies of one array. Neighbouring threads use different copies, which lie in different banks.
class Bins {
public:
  Bins(const Nest &Code, uint32_t Leaf) : Leaf(Leaf) {
    for (const Touch &T : Code.Touches)
      if (T.Leaf == Leaf)
        Updates.push_back(cast<AtomicRMWInst>(T.I));
    Held = Updates.front()->getType();
    Op = findOperation();
    Size = Held->getPrimitiveSizeInBits() / 8;
  }

  void clear(Writer &W, unsigned Slots, bool UsesGrid) {
    Origin = originOf(Updates.front()->getPointerOperand(), W);
    // The part need not start or end with a whole element.
    Value *Begin = factOfLaunch(W.K, abi::ValueKind::part_begin, Leaf, W);
    Value *Skew = W.CreateAnd(W.CreateNeg(W.CreateAdd(W.CreatePtrToInt(Origin, W.getInt64Ty()), Begin)), Size - 1);
    FirstOffset = W.CreateAdd(Begin, Skew);
    Value *Bytes =
        W.CreateBinaryIntrinsic(Intrinsic::usub_sat, factOfLaunch(W.K, abi::ValueKind::part_size, Leaf, W), Skew);
    Count = W.CreateTrunc(W.CreateUDiv(Bytes, W.getInt64(Size)), W.getInt32Ty());
    CopiesLog2 = UsesGrid ? W.setting(abi::Setting::lanes_log2) : W.getInt32(0);
    Table = createSharedMemory(W.module(), uint64_t{Slots} * Size);
    W.loop(
        W.grid(GridFact::thread), W.CreateShl(Count, CopiesLog2), W.grid(GridFact::threads),
        [&](Value *Slot) { W.CreateStore(Op.identity(), W.CreateGEP(Held, Table, Slot)); }, /*Unrolls=*/1);
  }

  void merge(Writer &W) const {
    const auto MergeBin = [&](Value *Bin) {
      AllocaInst *Total = W.variable(Op.identity());
      W.loop(W.CreateShl(W.getInt32(1), CopiesLog2), [&](Value *Copy) {
        W.CreateStore(Op.combine(W.get(Total), W.CreateLoad(Held, cell(W, Bin, W.CreateAdd(Copy, Bin))), W), Total);
      });
      W.when(W.CreateICmpNE(toWord(W.get(Total), W), toWord(Op.identity(), W)), [&] {
        Value *Offset = W.CreateAdd(FirstOffset, W.CreateZExt(W.times(Bin, Size), W.getInt64Ty()));
        Op.applyAtomically(*W.CreateStore(W.get(Total), W.CreatePtrAdd(Origin, Offset)));
      });
    };
    W.loop(W.grid(GridFact::thread), Count, W.grid(GridFact::threads), MergeBin, /*Unrolls=*/1);
  }

  void redirect(Writer &W, bool UsesGrid) const {
    for (AtomicRMWInst *Update : Updates) {
      W.SetInsertPoint(Update);
      Value *Offset = W.CreateSub(W.CreatePtrToInt(Update->getPointerOperand(), W.getInt64Ty()),
                                  W.CreatePtrToInt(Origin, W.getInt64Ty()));
      Value *Bin = W.CreateLShr(W.CreateTrunc(W.CreateSub(Offset, FirstOffset), W.getInt32Ty()), Log2_32(Size), "",
                                /*isExact=*/true);
      Update->setOperand(0, cell(W, Bin, W.grid(GridFact::thread)));
      Update->dropUnknownNonDebugMetadata();
      if (!UsesGrid)
        lowerAtomicRMWInst(Update);
    }
  }

  uint32_t Leaf;
  unsigned Size;

private:
  [[nodiscard]] Operation findOperation() const {
    using enum AtomicRMWInst::BinOp;
    using Kind = Operation::Kind;
    const AtomicRMWInst::BinOp Used = Updates.front()->getOperation();
    for (const auto &[Atomic, Wins] : {std::pair(Min, CmpInst::ICMP_SLT), std::pair(Max, CmpInst::ICMP_SGT),
                                       std::pair(UMin, CmpInst::ICMP_ULT), std::pair(UMax, CmpInst::ICMP_UGT)})
      if (Used == Atomic)
        return {.TheKind = Kind::Choose, .Held = Held, .Wins = Wins};
    for (const auto &[Atomic, Own] : {std::pair(And, Kind::And), std::pair(Or, Kind::Or), std::pair(Xor, Kind::Xor)})
      if (Used == Atomic)
        return {.TheKind = Own, .Held = Held};
    return {.TheKind = Kind::Add, .Held = Held};
  }

  Value *cell(Writer &W, Value *Bin, Value *Copy) const {
    Value *Own = W.CreateAnd(Copy, W.plus(W.CreateShl(W.getInt32(1), CopiesLog2), -1));
    return W.CreateGEP(Held, Table, W.CreateAdd(W.CreateShl(Bin, CopiesLog2), Own));
  }

  SmallVector<AtomicRMWInst *> Updates;
  Type *Held;
  Operation Op{};
  GlobalVariable *Table = nullptr;
  Value *Origin = nullptr, *FirstOffset = nullptr, *Count = nullptr, *CopiesLog2 = nullptr;
};

} // namespace

/// An array whose subscripts follow the index, as in a scatter to a mesh's neighbours, is as large as the launch.
static SmallVector<uint32_t> findBinnedLeaves(const Draft &D) {
  const Nest Code(D.K, *D.Body);
  SmallSetVector<uint32_t, 4> Leaves;
  for (const Touch &T : Code.Touches) {
    const auto FollowsIndex = [&](uint32_t Dimension) {
      const std::optional<Strides::Line> Along = Code.Offsets.along(Code.Offsets.of(T.Pointer), Dimension);
      return Along && Along->Stride != Polynomial();
    };
    if (isa<AtomicRMWInst>(T.I) && T.Where == Memory::Written && is_contained({4U, 8U}, T.Size) &&
        !all_of(D.Order, FollowsIndex) && hasOnlyCommutingUpdates(Code, T.Leaf, D.Shared.Rules))
      Leaves.insert(T.Leaf);
  }
  constexpr size_t MostLeaves = 4;
  return Leaves.size() <= MostLeaves ? SmallVector<uint32_t>(Leaves.getArrayRef()) : SmallVector<uint32_t>();
}

bool addBins(Draft &Original) {
  const SmallVector<uint32_t> Leaves = findBinnedLeaves(Original);
  if (Leaves.empty())
    return false;
  Draft D = Original.copy();
  const bool UsesGrid = D.Shared.Rules.UsesGrid;
  const unsigned Length = D.Body->getInstructionCount();
  loopOverIndices(D, /*IsNarrow=*/false);
  const Nest Code(D.K, *D.Body);
  SmallVector<Bins> Arrays;
  unsigned BytesPerSlot = 0;
  Value *MostBins = D.Math.getInt64(0);
  for (const uint32_t Leaf : Leaves) {
    const unsigned Size = Arrays.emplace_back(Code, Leaf).Size;
    BytesPerSlot += Size;
    MostBins = D.Math.greater(MostBins,
                              D.Math.CreateUDiv(D.Math.fact(abi::ValueKind::part_size, Leaf), D.Math.getInt64(Size)));
    D.Shared.tell({Remark::Kind::Binned, Leaf});
  }
  constexpr unsigned TableBytes = 32 << 10;
  const unsigned Slots = TableBytes / BytesPerSlot;

  Instruction *End = &*find_if(instructions(*D.Body), IsaPred<ReturnInst>);
  Writer W(D.K, *D.Body->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const Fetches Ahead(Code, loopOverIndicesIn(Code), /*IsOverIndices=*/true);
  for (Bins &Array : Arrays)
    Array.clear(W, Slots, UsesGrid);
  W.barrier();
  for (const Bins &Array : Arrays)
    Array.redirect(W, UsesGrid);
  unsigned Batch = 1;
  if (UsesGrid)
    Batch = shareIndices(D, loopOverIndicesIn(Code), Ahead, /*AllowsRuns=*/true);
  else
    shareIndicesAmongTasks(D, loopOverIndicesIn(Code));
  W.SetInsertPoint(End);
  W.barrier();
  for (const Bins &Array : Arrays)
    Array.merge(W);

  if (!UsesGrid) { // The runtime sees nothing but tasks here.
    FormulaWriter &Math = D.Math;
    constexpr unsigned IndicesPerBin = 256;
    D.IsLegal = Math.CreateAnd({D.IsLegal, Math.CreateICmpULE(MostBins, Math.getInt64(Slots)),
                                Math.CreateICmpULE(D.indices(), Math.getInt64(INT32_MAX))});
    D.Pays = Math.CreateICmpUGE(D.indices(), Math.CreateMul(MostBins, Math.getInt64(IndicesPerBin)));
  }
  Form &Made = D.addForm("binned", UsesGrid ? abi::Mapping::grid_bins : abi::Mapping::task_loop);
  Made.Record.rounds = D.Math.store(MostBins, Made);
  Made.Record.batch = Batch;
  Made.Record.table_slots = Slots;
  if (UsesGrid) { // All blocks run at once, since each has an equal share.
    constexpr unsigned Short = 64;
    constexpr unsigned Long = 256;
    Made.Record.threads = 512;
    Made.Record.resident_blocks = 1 + (Length <= Long) + (Length <= Short);
  }
  return true;
}

void addStream(Draft &Original) {
  if (Original.K.PartialBytes == 0 || Original.rank() != 1)
    return;
  const Nest Before(Original.K, *Original.Body);
  const bool ConvertsIndex = any_of(instructions(*Original.Body), [](const Instruction &I) {
    return isa<SIToFPInst, UIToFPInst>(I) && isMarker(I.getOperand(0), Marker::Index);
  });
  const bool ChecksLoads = Before.hasChecks() && any_of(Before.Touches, [](const Touch &T) {
                             return T.Where == Memory::Fixed && T.Leaf != abi::none && isRegular(T.Pointer);
                           });
  // Four of these in flight, as in the tuned variant, do not use all of the memory's bandwidth.
  const bool LoadsLittle =
      count_if(Before.Touches, [](const Touch &T) { return T.Leaf != abi::none && !isUniform(T.Pointer); }) == 1;
  constexpr unsigned Longest = 150;
  if (!Before.Flow.Loops.empty() || Original.Body->getInstructionCount() > Longest ||
      (!ConvertsIndex && !ChecksLoads && !LoadsLittle))
    return;

  Draft D = Original.copy();
  loopOverIndices(D, /*IsNarrow=*/true);
  const Nest Code(D.K, *D.Body);
  const CountedLoop Counted = loopOverIndicesIn(Code);
  shareIndices(D, Counted, Fetches(Code, Counted, /*IsOverIndices=*/true), /*AllowsRuns=*/false);
  FormulaWriter &Math = D.Math;
  Value *Most = Math.getInt64(INT32_MAX);
  D.IsLegal = Math.CreateAnd(Math.CreateICmpULE(D.firstOf(0), Most),
                             Math.CreateICmpULE(Math.CreateAdd(D.firstOf(0), D.countOf(0)), Most));
  // On the grid of the tuned variant, each thread has the same indices in the same order, so a sum has the same bits.
  D.addForm("streamed", abi::Mapping::grid_loop).IndicesPerThread = 4;
}

} // namespace ferry
