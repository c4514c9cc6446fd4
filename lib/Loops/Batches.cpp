#include "Loops/Batches.h"

#include "Writes/Values.h"

#include "llvm/ADT/DepthFirstIterator.h"

using namespace llvm;

namespace ferry {
namespace {

/// The rounds of one batch. It counts them from the start of the first run of all, and starts at `Base`.
class Batch {
public:
  Batch(Writer &W, const Share &Mine, Value *Base, Value *End)
      : W(W), Mine(Mine), Base(Base), Skew(W.CreateZExt(Mine.Skew ? Mine.Skew : W.getInt32(0), Base->getType())),
        Left(W.CreateTrunc(W.lesser(W.CreateSub(End, Base), ConstantInt::get(Base->getType(), INT32_MAX)),
                           W.getInt32Ty())) {}

  [[nodiscard]] Value *distance(Value *Number) const {
    Value *Run = W.getInt32(Mine.Run);
    return W.CreateAdd(W.CreateMul(W.CreateUDiv(Number, Run), W.CreateMul(Mine.Stride, Run)),
                       W.CreateURem(Number, Run));
  }
  [[nodiscard]] Value *round(Value *Number) const {
    return W.CreateAdd(W.CreateSub(Base, Skew), W.CreateZExt(distance(Number), Base->getType()));
  }
  [[nodiscard]] Value *has(Value *Number) const {
    Value *IsWithin = Number == W.getInt32(0) ? W.getTrue() : W.CreateICmpULE(distance(Number), Left);
    if (!Mine.Skew)
      return IsWithin;
    Value *HasBegun = W.CreateICmpUGE(W.CreateAdd(Base, W.CreateZExt(Number, Base->getType())), Skew);
    return W.CreateAnd(W.CreateOr(HasBegun, W.CreateICmpUGE(Number, W.getInt32(Mine.Run - 1))), IsWithin);
  }

  /// What `Slice::copy` needs for each round, in code whose round is that value.
  [[nodiscard]] SmallVector<Slice::Copies> roundsFor(Value *Round) const {
    SmallVector<Slice::Copies> Known;
    for (const unsigned Number : seq(Mine.Batch))
      Known.push_back({{Round, round(W.getInt32(Number))}});
    return Known;
  }

  /// Makes a load or a store for all the rounds, to or from a variable with an element for each.
  void transfer(const Fetch &F, const Slice &Parts, ArrayRef<Slice::Copies> Known, AllocaInst *Elements) const {
    Instruction &Access = *F.Load.I;
    Value *Pointer = getLoadStorePointerOperand(&Access);
    const auto TransferEach = [&](unsigned First) {
      for (const unsigned Number : seq(First, First + Mine.Run)) {
        Slice::Copies Copies = Known[Number];
        Value *Element = W.element(Elements, W.getInt32(Number));
        if (isa<LoadInst>(Access))
          W.CreateStore(F.make(W, Parts, Copies, has(W.getInt32(Number))), Element);
        else
          W.when(has(W.getInt32(Number)), [&] {
            Value *Address = Slice::copy(Pointer, Parts, Copies, W);
            W.CreateAlignedStore(W.CreateLoad(getLoadStoreType(&Access), Element), Address,
                                 getLoadStoreAlignment(&Access))
                ->copyMetadata(Access);
          });
      }
    };
    for (unsigned First = 0; First < Mine.Batch; First += Mine.Run) {
      if (Mine.Run == 1 || !F.IsDense) {
        TransferEach(First);
        continue;
      }
      // With the array's start aligned too, no subscript can wrap around within the run.
      Slice::Copies Copies = Known[First];
      Value *Address = Slice::copy(Pointer, Parts, Copies, W);
      Type *Whole = FixedVectorType::get(getLoadStoreType(&Access), Mine.Run);
      const Align Wanted(std::min<uint64_t>(Access.getDataLayout().getTypeStoreSize(Whole), 16));
      Value *Low =
          W.CreateOr(W.CreatePtrToInt(Address, W.getInt32Ty()), W.CreatePtrToInt(originOf(Pointer, W), W.getInt32Ty()));
      Value *IsWhole = W.CreateAnd({W.CreateIsNull(W.CreateAnd(Low, Wanted.value() - 1)), has(W.getInt32(First)),
                                    has(W.getInt32(First + Mine.Run - 1))});
      W.when(
          IsWhole, [&] { transferRun(Access, Address, Wanted, Elements, First); },
          [&] {
            if (isa<LoadInst>(Access))
              for (const unsigned Number : seq(First, First + Mine.Run))
                W.CreateStore(Constant::getNullValue(Access.getType()), W.element(Elements, W.getInt32(Number)));
            W.when(First == 0 ? W.getTrue() : has(W.getInt32(First)), [&] { TransferEach(First); });
          });
    }
  }

private:
  void transferRun(Instruction &Access, Value *Address, Align Alignment, AllocaInst *Elements, unsigned First) const {
    Type *Held = getLoadStoreType(&Access);
    Value *Whole = PoisonValue::get(FixedVectorType::get(Held, Mine.Run));
    if (isa<LoadInst>(Access)) {
      Whole = W.CreateAlignedLoad(Whole->getType(), Address, Alignment);
      cast<Instruction>(Whole)->copyMetadata(Access, {LLVMContext::MD_tbaa, LLVMContext::MD_invariant_load});
    }
    for (const unsigned Place : seq(Mine.Run))
      if (Value *Element = W.element(Elements, W.getInt32(First + Place)); isa<LoadInst>(Access))
        W.CreateStore(W.CreateExtractElement(Whole, Place), Element);
      else
        Whole = W.CreateInsertElement(Whole, W.CreateLoad(Held, Element), Place);
    if (isa<StoreInst>(Access))
      W.CreateAlignedStore(Whole, Address, Alignment)->copyMetadata(Access);
  }

  Writer &W;
  const Share &Mine;
  Value *Base, *Skew, *Left;
};

} // namespace

static void forEachBatch(Writer &W, const Share &Mine, function_ref<void(const Batch &)> Work) {
  Type *Count = Mine.Last->getType();
  Value *First = W.CreateZExt(W.times(Mine.First, Mine.Run), Count);
  Value *End = Mine.Skew ? W.CreateAdd(Mine.Last, W.CreateZExt(Mine.Skew, Count)) : Mine.Last;
  W.when(W.CreateICmpULE(First, End), [&] {
    if (Mine.HasOneBatch)
      return Work({W, Mine, First, End});
    AllocaInst *Base = W.variable(First);
    BranchInst *Back = W.repeat([&] {
      const Batch Current(W, Mine, W.get(Base), End);
      Work(Current);
      W.CreateStore(W.CreateAdd(W.get(Base), W.CreateZExt(Current.distance(W.getInt32(Mine.Batch)), Count)), Base);
      return Current.has(W.getInt32(Mine.Batch));
    });
    if (Mine.Batch > 1)
      Writer::unroll(*Back, 1);
  });
}

void KeptRow::begin(Writer &W, unsigned Batch) {
  Elements = W.variable(getLoadStoreType(Accesses.front()), Batch);
  IsLoaded = W.variable(W.getFalse());
  IsChanged = W.variable(W.getFalse());
}

void KeptRow::writeBack(Writer &W, Share Mine) {
  if (!Store)
    return;
  Mine.Last = recompute(Lasts.front(), W);
  W.when(W.get(IsChanged), [&] {
    Instruction *Model = W.Insert(cast<Instruction>(Store.release()));
    forEachBatch(W, Mine, [&](const Batch &Only) {
      Only.transfer({.Load = {.I = Model}, .IsDense = IsDense}, Address, Only.roundsFor(Round), Elements);
    });
    Model->eraseFromParent();
  });
}

unsigned batchFor(unsigned Words, unsigned Instructions, unsigned Most) {
  constexpr unsigned MostWords = 32;
  constexpr unsigned MostInstructions = 640;
  return bit_floor(std::clamp(std::min(MostWords / std::max(Words, 1U), MostInstructions / Instructions), 1U, Most));
}

void runInBatches(Writer &W, OpenLoop &Loop, const Fetches &Ahead, const Share &Mine, MutableArrayRef<KeptRow> Rows) {
  const Blocks Inside(from_range, depth_first(Loop.Round.Entry));
  const auto RowOf = [&](const Fetch &F) {
    return find_if(Rows, [&](const KeptRow &Some) { return is_contained(Some.Accesses, F.Load.I); });
  };
  SmallMapVector<Instruction *, AllocaInst *, 8> InRegisters;
  Value *Number = nullptr;
  forEachBatch(W, Mine, [&](const Batch &Current) {
    SmallVector<Slice::Copies> Known = Current.roundsFor(Loop.Number);
    for (const Fetch &F : Ahead.Loads) {
      KeptRow *Row = RowOf(F);
      AllocaInst *Elements = Row != Rows.end() ? Row->Elements : W.variable(F.Load.I->getType(), Mine.Batch);
      W.when(Row != Rows.end() ? W.CreateNot(W.get(Row->IsLoaded)) : W.getTrue(),
             [&] { Current.transfer(F, Ahead.Parts, Known, Elements); });
      for (const auto &[Place, Copies] : enumerate(Known))
        Copies[F.Load.I] = W.CreateLoad(F.Load.I->getType(), W.element(Elements, W.getInt32(Place)));
      InRegisters[F.Load.I] = Elements;
    }
    for (const KeptRow &Row : Rows)
      for (Instruction *I :
           make_filter_range(Row.Accesses, [&](Instruction *Some) { return Inside.contains(Some->getParent()); })) {
        InRegisters[I] = Row.Elements;
        W.CreateStore(W.getTrue(), Row.IsLoaded);
        if (isa<StoreInst>(I))
          W.CreateStore(W.getTrue(), Row.IsChanged);
      }

    const auto RunRound = [&](Value *InBatch) {
      W.when(Current.has(InBatch), [&] {
        Number = InBatch;
        Loop.runRound(Current.round(InBatch));
      });
    };
    W.loop(W.getInt32(Mine.Batch), RunRound, Mine.Batch);
    for (const Fetch &F : Ahead.Stores)
      if (Mine.Run > 1 && RowOf(F) == Rows.end())
        Current.transfer(F, Ahead.Parts, Known,
                         InRegisters[F.Load.I] = W.variable(getLoadStoreType(F.Load.I), Mine.Batch));
  });

  // The round's own accesses have served as models until now.
  for (const auto &[I, Elements] : InRegisters) {
    I->setOperand(isa<StoreInst>(I) ? 1 : 0, Writer(W.K, *I).element(Elements, Number));
    I->dropUnknownNonDebugMetadata();
  }
}

} // namespace ferry
