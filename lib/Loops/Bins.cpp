#include "Loops/Bins.h"

#include "Loops/Batches.h"
#include "Loops/Colliding.h"
#include "Loops/IndexLoop.h"
#include "Memory/SharedMemory.h"
#include "Writes/Operation.h"
#include "Writes/Values.h"

#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace ferry {

using detail::GridFact;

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

/// An array, and the type of those of its elements or members that are meant.
using Column = std::pair<uint32_t, Type *>;

/// A block's copies of one column. Neighbouring threads use different copies, which lie in different banks.
class Bins {
public:
  Bins(const Nest &Code, Column Of) : Leaf(Of.first), Held(Of.second) {
    for (const Touch &T : Code.Touches)
      if (T.Leaf == Leaf && T.I->getType() == Held)
        Updates.push_back(cast<AtomicRMWInst>(T.I));
    Op = Operation::of(*Updates.front());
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

  /// NVIDIA's shared memory has no instruction for a sum of 64 bits, and would need a loop.
  void splitWideSums(Writer &W, Function &F) const {
    if (!Held->isIntegerTy(64) || !Op.is(Operation::Kind::Add))
      return;
    for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
      if (auto *Update = dyn_cast<AtomicRMWInst>(I); Update && getUnderlyingObject(Update->getOperand(0)) == Table)
        addInHalves(W, *Update);
  }

  uint32_t Leaf;
  unsigned Size;

private:
  static void addInHalves(Writer &W, AtomicRMWInst &Update) {
    W.SetInsertPoint(&Update);
    const auto Add = [&](unsigned Half, Value *Term) {
      return W.CreateAtomicRMW(AtomicRMWInst::Add,
                               W.CreateConstGEP1_32(W.getInt32Ty(), Update.getPointerOperand(), Half), Term, Align(4),
                               AtomicOrdering::Monotonic, Update.getSyncScopeID());
    };
    Value *Term = Update.getValOperand();
    const Writer::Values Halves = W.toWords(Update.getOperation() == AtomicRMWInst::Sub ? W.CreateNeg(Term) : Term);
    Value *Carries = W.CreateICmpULT(W.CreateAdd(Add(0, Halves[0]), Halves[0]), Halves[0]);
    Value *High = W.CreateAdd(Halves[1], W.CreateZExt(Carries, W.getInt32Ty()));
    W.when(W.CreateIsNotNull(High), [&] { Add(1, High); });
    Update.eraseFromParent();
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

/// Neighbouring threads that always update the same element do better to combine their updates (see Colliding.h).
static SmallVector<Column> findBinnedColumns(const Draft &D) {
  const Nest Code(D.K, *D.Body);
  SmallSetVector<Column, 4> Columns;
  for (const Touch &T : Code.Touches)
    if (mayCollide(T, Code, D.rank(), D.Shared.Rules) &&
        (!D.Shared.Rules.UsesGrid || !isRegular(T.Pointer) || variesWith(T.Pointer, D.Order.back())))
      Columns.insert({T.Leaf, T.I->getType()});
  constexpr size_t MostColumns = 4;
  return Columns.size() <= MostColumns ? SmallVector<Column>(Columns.getArrayRef()) : SmallVector<Column>();
}

bool addBins(Draft &Original) {
  const SmallVector<Column> Columns = findBinnedColumns(Original);
  if (Columns.empty())
    return false;
  Draft D = Original.copy();
  const bool UsesGrid = D.Shared.Rules.UsesGrid;
  const unsigned Length = D.Body->getInstructionCount();
  loopOverIndices(D, D.orderInARow());
  const Nest Code(D.K, *D.Body);
  SmallVector<Bins> Arrays;
  unsigned BytesPerSlot = 0;
  Value *MostBins = D.Math.getInt64(0);
  for (const auto &[Leaf, Held] : Columns) {
    const unsigned Size = Arrays.emplace_back(Code, Column(Leaf, Held)).Size;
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
  if (UsesGrid)
    for (const Bins &Array : Arrays)
      Array.splitWideSums(W, *D.Body);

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

} // namespace ferry
