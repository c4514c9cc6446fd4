#include "Target/BlockFaults.h"

#include "Flatten/Teams.h"
#include "Target/Machine.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

using abi::Family;

struct Calls {
  SmallVector<Instruction *> Barriers, Exits;
};

Calls callsFrom(Function &Entry, Family Family) {
  Calls Found;
  SmallSetVector<Function *, 4> Reached;
  Reached.insert(&Entry);
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    for (Instruction &I : instructions(*Reached[Next])) {
      const auto *Call = dyn_cast<CallInst>(&I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee)
        continue;
      if (Callee->getIntrinsicID() == barrierIntrinsic(Family))
        Found.Barriers.push_back(&I);
      else if (Callee->getIntrinsicID() == exitIntrinsic(Family))
        Found.Exits.push_back(&I);
      else if (!Callee->isDeclaration())
        Reached.insert(Callee);
    }
  return Found;
}

void exitIf(Value *Condition, Instruction &Before, Family Family) {
  IRBuilder<> Builder(SplitBlockAndInsertIfThen(Condition, Before.getIterator(), /*Unreachable=*/true));
  abandonThread(Builder, Family, nullptr);
}

/// NVIDIA's barriers can count the threads that arrive.
void countArrivals(const Calls &Found) {
  for (Instruction *Barrier : Found.Barriers) {
    IRBuilder<> Builder(Barrier);
    Value *Threads = gridFact(Builder, Family::cuda, detail::GridFact::threads, nullptr);
    Value *Arrived = Builder.CreateZExt(countingBarrier(Builder), Threads->getType());
    exitIf(Builder.CreateICmpNE(Arrived, Threads), *Barrier, Family::cuda);
    Barrier->eraseFromParent();
  }
}

/// AMD's cannot, so a thread leaves word in shared memory as it exits.
void flagExits(Function &Entry, const Calls &Found) {
  IRBuilder<> Builder(&Entry.getEntryBlock(), Entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Type *Word = Builder.getInt32Ty();
  auto *Flag = new GlobalVariable(*Entry.getParent(), Word, /*isConstant=*/false, GlobalValue::InternalLinkage,
                                  PoisonValue::get(Word), "ferry.has_exited", nullptr, GlobalValue::NotThreadLocal,
                                  SharedAddressSpace);
  const SyncScope::ID Block = Entry.getContext().getOrInsertSyncScopeID("workgroup");
  Builder.CreateStore(Builder.getInt32(0), Flag)->setAtomic(AtomicOrdering::Monotonic, Block);
  blockBarrier(Builder, Family::amd);

  for (Instruction *Exit : Found.Exits) {
    Builder.SetInsertPoint(Exit);
    Builder.CreateStore(Builder.getInt32(1), Flag)->setAtomic(AtomicOrdering::Monotonic, Block);
    Builder.CreateFence(AtomicOrdering::Release, Block);
  }
  for (Instruction *Barrier : Found.Barriers) {
    Instruction *After = Barrier->getNextNode();
    while (isa<FenceInst>(After))
      After = After->getNextNode();
    Builder.SetInsertPoint(After);
    LoadInst *HasExited = Builder.CreateLoad(Word, Flag);
    HasExited->setAtomic(AtomicOrdering::Monotonic, Block);
    exitIf(Builder.CreateIsNotNull(HasExited), *After, Family::amd);
  }
}

} // namespace

void stopBlocksAfterFaults(Function &Entry, Family Family) {
  const Calls Found = callsFrom(Entry, Family);
  if (Found.Barriers.empty() || Found.Exits.empty())
    return;
  if (Family == Family::cuda)
    countArrivals(Found);
  else
    flagExits(Entry, Found);
}

} // namespace ferry
