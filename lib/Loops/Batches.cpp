#include "Loops/Batches.h"

using namespace llvm;

namespace ferry {
namespace {

/// One run of a batch. If the thread lacks it, it has the rounds of the batch's first, so that its loads do no harm.
struct RunOfRounds {
  Value *IsThere;
  SmallVector<Slice::Copies, 4> Rounds; ///< What `Slice::copy` knows in each.
};

using Batch = SmallVector<RunOfRounds, 4>;

} // namespace

static RunOfRounds runFrom(Writer &W, Value *First, Value *IsThere, unsigned Length, Value *Round) {
  RunOfRounds Made{.IsThere = IsThere};
  for (const unsigned Number : seq(Length))
    Made.Rounds.push_back({{Round, W.CreateZExt(W.plus(First, static_cast<int>(Number)), Round->getType())}});
  return Made;
}

/// With single rounds, a batch is whole, and `Single` gets the rounds that are left. That leaves no condition between
/// the loads, which NVIDIA's assembler would otherwise make one by one.
static void forEachWholeBatch(Writer &W, const Share &Mine, Value *Round, function_ref<void(Batch)> Work,
                              function_ref<void(Value *)> Single) {
  Type *Count = Mine.Last->getType();
  Value *First = W.CreateZExt(Mine.First, Count);
  Value *Stride = W.CreateZExt(Mine.Stride, Count);
  W.when(W.CreateICmpULE(First, Mine.Last), [&] {
    Value *Size = ConstantInt::get(Count, Mine.Batch);
    Value *Further = W.CreateUDiv(W.CreateSub(Mine.Last, First), Stride); // One more could overflow.
    Value *Left = W.CreateURem(W.plus(Further, 1), Size);
    AllocaInst *Next = W.variable(First);
    const auto Take = [&] {
      Value *Taken = W.get(Next);
      W.CreateStore(W.CreateAdd(Taken, Stride), Next);
      return Taken;
    };
    const auto RunBatch = [&](Value * /*Number*/) {
      Batch Runs;
      while (Runs.size() < Mine.Batch)
        Runs.push_back(runFrom(W, Take(), W.getTrue(), 1, Round));
      Work(Runs);
    };
    Value *Batches = W.CreateAdd(W.CreateUDiv(Further, Size), W.CreateZExt(W.CreateIsNull(Left), Count));
    W.loop(Batches, RunBatch, /*Unrolls=*/1);
    if (!Mine.EndsWithBatch || Mine.Batch == 1)
      return W.loop(Left, [&](Value * /*Number*/) { Single(Take()); }, /*Unrolls=*/1);
    W.when(W.CreateIsNotNull(Left), [&] {
      Value *Base = W.get(Next);
      Batch Runs;
      while (Runs.size() + 1 < Mine.Batch) {
        Value *IsThere = W.CreateICmpUGT(Left, ConstantInt::get(Count, Runs.size()));
        Runs.push_back(runFrom(W, W.CreateSelect(IsThere, Take(), Base), IsThere, 1, Round));
      }
      Work(Runs);
    });
  });
}

/// `Single` gets the rounds before the first run and after the last. It may be null.
static void forEachBatchOfRuns(Writer &W, const Share &Mine, Value *Round, function_ref<void(Batch)> Work,
                               function_ref<void(Value *)> Single) {
  Type *Count = Mine.Last->getType();
  Value *First = W.CreateZExt(Mine.First, Count);
  Value *Stride = W.CreateZExt(Mine.Stride, Count);
  Value *Rounds = W.plus(Mine.Last, 1);
  Value *Head = Mine.Head ? W.lesser(W.CreateZExt(Mine.Head, Count), Rounds) : ConstantInt::get(Count, 0);
  Value *Runs = W.CreateUDiv(W.CreateSub(Rounds, Head), ConstantInt::get(Count, Mine.Run));
  const auto StartOf = [&](Value *Run) { return W.CreateAdd(Head, W.times(Run, Mine.Run)); };
  if (Single && Mine.Head)
    W.when(W.CreateIsNull(First), [&] { W.loop(Head, Single, /*Unrolls=*/1); });

  const auto RunBatch = [&](Value *Base) {
    Batch Made;
    for (const unsigned Number : seq(Mine.Batch / Mine.Run)) {
      Value *Run = W.CreateAdd(Base, W.times(Stride, Number));
      Value *IsThere = Number == 0 ? W.getTrue() : W.CreateICmpULT(Run, Runs);
      Made.push_back(runFrom(W, StartOf(W.CreateSelect(IsThere, Run, Base)), IsThere, Mine.Run, Round));
    }
    Work(Made);
  };
  if (Mine.HasOneBatch)
    W.when(W.CreateICmpULT(First, Runs), [&] { RunBatch(First); });
  else
    W.loop(First, Runs, W.times(Stride, Mine.Batch / Mine.Run), RunBatch, /*Unrolls=*/1);

  if (Single && Mine.Run > 1)
    W.when(W.CreateICmpULT(StartOf(Runs), Rounds), [&] {
      W.when(W.CreateICmpEQ(W.CreateURem(Runs, Stride), First),
             [&] { W.loop(StartOf(Runs), Rounds, ConstantInt::get(Count, 1), Single, /*Unrolls=*/1); });
    });
}

/// Makes a load for those runs, and has them know its values.
static void load(Writer &W, const Fetch &F, const Slice &Parts, MutableArrayRef<RunOfRounds> Runs) {
  SmallVector<ArrayRef<Slice::Copies>> Known;
  for (const RunOfRounds &Run : Runs)
    Known.emplace_back(Run.Rounds);
  const Writer::Values Loaded = F.loadRuns(W, Parts, Known);
  const auto *Next = Loaded.begin();
  for (RunOfRounds &Run : Runs)
    for (Slice::Copies &Copies : Run.Rounds)
      Copies[F.Load.I] = *Next++;
}

void KeptRow::begin(Writer &W, unsigned Batch) {
  Elements = W.variable(getLoadStoreType(Accesses.front()), Batch);
  IsLoaded = W.variable(W.getFalse());
  IsChanged = W.variable(W.getFalse());
}

void KeptRow::writeBack(Writer &W, const Share &Mine) const {
  const auto StoreBatch = [&](const Batch &Runs) {
    for (unsigned Place = 0; const RunOfRounds &Run : Runs)
      W.when(Run.IsThere, [&] {
        Writer::Values Held;
        while (Held.size() < Mine.Run)
          Held.push_back(W.CreateLoad(getLoadStoreType(Store), W.element(Elements, W.getInt32(Place++))));
        Fetch{.Load = {.I = Store}, .IsDense = IsDense}.storeRun(W, Address, Run.Rounds, Held);
      });
  };
  if (Store)
    W.when(W.get(IsChanged), [&] { forEachBatchOfRuns(W, Mine, Round, StoreBatch, {}); });
}

unsigned batchFor(unsigned Words, unsigned Instructions, unsigned Most) {
  constexpr unsigned MostWords = 32;
  constexpr unsigned MostInstructions = 640;
  return bit_floor(std::clamp(std::min(MostWords / std::max(Words, 1U), MostInstructions / Instructions), 1U, Most));
}

namespace {

class BatchWriter {
public:
  BatchWriter(Writer &W, OpenLoop &Loop, const Fetches &Ahead, const Share &Mine, ArrayRef<KeptRow> Rows)
      : W(W), Loop(Loop), Ahead(Ahead), Mine(Mine) {
    for (const KeptRow &Row : Rows)
      for (Instruction *I : Row.Accesses)
        if (Loop.contains(*I))
          RowOf[I] = &Row;
  }

  void run() {
    const auto Work = [&](Batch Runs) { runBatch(Runs); };
    const auto Single = [&](Value *Round) { Loop.runRound(Round); };
    if (Mine.Run == 1 && !Mine.HasOneBatch)
      forEachWholeBatch(W, Mine, Loop.Number, Work, Single);
    else
      forEachBatchOfRuns(W, Mine, Loop.Number, Work, Single);
    for (const auto &[I, Row] : RowOf) {
      W.CreateStore(W.getTrue(), Row->IsLoaded);
      if (isa<StoreInst>(I))
        W.CreateStore(W.getTrue(), Row->IsChanged);
    }
  }

private:
  [[nodiscard]] bool waitsForItsRun(const Fetch &F) const {
    return Mine.Run > 1 && F.IsLikelyCached && !RowOf.contains(F.Load.I);
  }

  void runBatch(Batch &Runs) {
    for (const Fetch &F : Ahead.Loads)
      if (const KeptRow *Row = RowOf.lookup(F.Load.I))
        loadRow(F, *Row, Runs);
      else if (!waitsForItsRun(F))
        load(W, F, Ahead.Parts, Runs);
    for (const auto &[Number, Run] : enumerate(Runs))
      W.when(Run.IsThere, [&] { runRun(Run, Number * Mine.Run); });
  }

  void loadRow(const Fetch &F, const KeptRow &Row, Batch &Runs) {
    const auto ForEachElement = [&](Batch &Of, function_ref<void(Value *&, Value *)> Work) {
      for (unsigned Place = 0; RunOfRounds &Run : Of)
        for (Slice::Copies &Copies : Run.Rounds)
          Work(Copies[F.Load.I], W.element(Row.Elements, W.getInt32(Place++)));
    };
    W.when(W.CreateNot(W.get(Row.IsLoaded)), [&] {
      Batch Fresh = Runs;
      load(W, F, Ahead.Parts, Fresh);
      ForEachElement(Fresh, [&](Value *&Loaded, Value *Element) { W.CreateStore(Loaded, Element); });
    });
    // A run that the thread lacks has no element of its own, so a load that depends on the row gets the first run's.
    ForEachElement(Runs, [&](Value *&Loaded, Value *Element) { Loaded = W.CreateLoad(F.Load.I->getType(), Element); });
    for (RunOfRounds &Run : drop_begin(Runs))
      for (const auto &[Copies, OfFirst] : zip(Run.Rounds, Runs.front().Rounds))
        Copies[F.Load.I] = W.CreateSelect(Run.IsThere, Copies[F.Load.I], OfFirst[F.Load.I]);
  }

  void runRun(RunOfRounds &Run, unsigned Place) {
    for (const Fetch &F : Ahead.Loads)
      if (waitsForItsRun(F))
        load(W, F, Ahead.Parts, Run);
    SmallDenseMap<Instruction *, Writer::Values> Stored;
    for (Slice::Copies &Known : Run.Rounds) {
      ValueToValueMapTy Copies;
      Loop.runRound(Known[Loop.Number], Copies);
      for (const auto &[I, Row] : RowOf) {
        auto *Copy = cast<Instruction>(Copies[I]);
        Copy->setOperand(isa<StoreInst>(I) ? 1 : 0, Writer(W.K, *Copy).element(Row->Elements, W.getInt32(Place)));
        Copy->dropUnknownNonDebugMetadata();
      }
      for (const Fetch &F : Ahead.Loads)
        if (!RowOf.contains(F.Load.I))
          Copies[F.Load.I]->replaceAllUsesWith(Known[F.Load.I]);
      for (const Fetch &F : Ahead.Stores)
        if (Mine.Run > 1 && !RowOf.contains(F.Load.I)) {
          auto *Copy = cast<Instruction>(Copies[F.Load.I]);
          Stored[F.Load.I].push_back(Copy->getOperand(0));
          Copy->eraseFromParent();
        }
      ++Place;
    }
    for (const Fetch &F : Ahead.Stores)
      if (Stored.contains(F.Load.I))
        F.storeRun(W, Ahead.Parts, Run.Rounds, Stored[F.Load.I]);
  }

  Writer &W;
  OpenLoop &Loop;
  const Fetches &Ahead;
  const Share &Mine;
  SmallMapVector<Instruction *, const KeptRow *, 4> RowOf; ///< For the loop's accesses.
};

} // namespace

void runInBatches(Writer &W, OpenLoop &Loop, const Fetches &Ahead, const Share &Mine, ArrayRef<KeptRow> Rows) {
  BatchWriter(W, Loop, Ahead, Mine, Rows).run();
}

} // namespace ferry
