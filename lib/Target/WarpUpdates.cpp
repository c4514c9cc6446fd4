#include "Target/WarpUpdates.h"

#include "Kernel/Markers.h"
#include "Target/Building.h"
#include "Writes/Operation.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

/// A lane's *peers* are the lanes that have come here with the same address, itself among them.
class WarpUpdate {
public:
  explicit WarpUpdate(AtomicRMWInst &Update) : Update(Update), Builder(&Update) {}

  void run() {
    // Finding the peers is slow, so that waits until some two neighbours seem to be peers.
    Active = callIntrinsic(Builder, "nvvm.activemask");
    Value *Address = Builder.CreatePtrToInt(Update.getPointerOperand(), Builder.getInt64Ty());
    Value *Low = Builder.CreateTrunc(Address, Builder.getInt32Ty());
    Value *Neighbours = shuffle("bfly", Low, Builder.getInt32(1));
    Value *Meets = callIntrinsic(Builder, "nvvm.vote.any.sync", {Active, Builder.CreateICmpEQ(Low, Neighbours)});
    Instruction *Together = nullptr;
    Instruction *Alone = nullptr;
    SplitBlockAndInsertIfThenElse(Meets, Update.getIterator(), &Together, &Alone);
    Update.moveBefore(Alone->getIterator());

    Builder.SetInsertPoint(Together);
    Value *Peers = callIntrinsic(Builder, "nvvm.match.any.sync.i64", {Active, Address});
    Value *Rank = count(Builder.CreateAnd(Peers, callIntrinsic(Builder, "nvvm.read.ptx.sreg.lanemask.lt")));
    Value *Term = Update.getValOperand();
    Instruction *ForAll = Update.clone();
    ForAll->setOperand(1, isa<ConstantInt>(Term) && Operation::of(Update).is(Operation::Kind::Add)
                              ? Builder.CreateMul(Term, Builder.CreateZExt(count(Peers), Term->getType()))
                              : combine(Peers, Rank));
    ForAll->insertBefore(
        SplitBlockAndInsertIfThen(Builder.CreateIsNull(Rank), Builder.GetInsertPoint(), /*Unreachable=*/false)
            ->getIterator());
  }

private:
  Value *count(Value *Lanes) { return Builder.CreateUnaryIntrinsic(Intrinsic::ctpop, Lanes); }

  Value *shuffle(StringRef How, Value *Word, Value *Lane) {
    return callIntrinsic(Builder, "nvvm.shfl.sync." + How + ".i32", {Active, Word, Lane, Builder.getInt32(31)});
  }

  Value *termOf(Value *Lane, Value *Own) {
    Value *Word = toWord(Own, Builder);
    Value *Taken = Builder.getInt64(0);
    for (unsigned Bit = 0; Bit < Own->getType()->getScalarSizeInBits(); Bit += 32) {
      Value *Half = shuffle("idx", Builder.CreateTrunc(Builder.CreateLShr(Word, Bit), Builder.getInt32Ty()), Lane);
      Taken = Builder.CreateOr(Taken, Builder.CreateShl(Builder.CreateZExt(Half, Builder.getInt64Ty()), Bit));
    }
    return fromWord(Taken, Own->getType(), Builder);
  }

  /// Leaves the total in the first peer. In each step a lane takes in the next one, and every second peer drops out.
  Value *combine(Value *Peers, Value *FirstRank) {
    Value *FirstLater = Builder.CreateAnd(Peers, callIntrinsic(Builder, "nvvm.read.ptx.sreg.lanemask.gt"));
    BasicBlock *Before = Builder.GetInsertBlock();
    BasicBlock *Step = SplitBlock(Before, Builder.GetInsertPoint());
    BasicBlock *After = SplitBlock(Step, Step->begin());
    Step->getTerminator()->eraseFromParent();
    Builder.SetInsertPoint(Step);
    const auto Carried = [&](Value *First) {
      PHINode *Phi = Builder.CreatePHI(First->getType(), 2);
      Phi->addIncoming(First, Before);
      return Phi;
    };
    PHINode *Own = Carried(Update.getValOperand());
    PHINode *Later = Carried(FirstLater);
    PHINode *Rank = Carried(FirstRank);
    Value *Next = termOf(Builder.CreateBinaryIntrinsic(Intrinsic::cttz, Later, Builder.getFalse()), Own);
    Value *Both =
        Builder.CreateSelect(Builder.CreateIsNull(Later), Own, Operation::of(Update).combine(Own, Next, Builder));
    Value *Stays = Builder.CreateIsNull(Builder.CreateAnd(Rank, 1));
    Value *Left = Builder.CreateAnd(Later, callIntrinsic(Builder, "nvvm.vote.ballot.sync", {Active, Stays}));
    Own->addIncoming(Both, Step);
    Later->addIncoming(Left, Step);
    Rank->addIncoming(Builder.CreateLShr(Rank, 1), Step);
    Builder.CreateCondBr(callIntrinsic(Builder, "nvvm.vote.any.sync", {Active, Builder.CreateIsNotNull(Left)}), Step,
                         After);
    Builder.SetInsertPoint(After, After->begin());
    return Both;
  }

  AtomicRMWInst &Update;
  IRBuilder<> Builder;
  Value *Active = nullptr;
};

} // namespace

void combineUpdatesInWarps(Function &F) {
  for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
    if (auto *Update = dyn_cast<AtomicRMWInst>(I); // The optimiser turns some updates by a constant into exchanges.
        Update && Update->hasMetadata(CollidingMetadata) && Update->getOperation() != AtomicRMWInst::Xchg)
      WarpUpdate(*Update).run();
}

} // namespace ferry
