#include "Loops/OpenLoop.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

BasicBlock *copyLoop(const CountedLoop &Counted) {
  const Loop &L = *Counted.L;
  Function &F = *L.getHeader()->getParent();
  ValueToValueMapTy Map;
  BasicBlock *Entry = BasicBlock::Create(F.getContext(), "", &F);
  Map[L.getLoopPreheader()] = Entry;
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *Block : L.blocks())
    Map[Block] = Copies.emplace_back(CloneBasicBlock(Block, Map, "", &F));
  remapInstructionsInBlocks(Copies, Map);
  BranchInst::Create(cast<BasicBlock>(Map[L.getHeader()]), Entry);
  for (BasicBlock *Block : L.blocks())
    for (BasicBlock *Next : successors(Block))
      if (!L.contains(Next))
        for (PHINode &Phi : Next->phis()) {
          Value *Inside = Phi.getIncomingValueForBlock(Block);
          Phi.addIncoming(Map.count(Inside) != 0 ? &*Map[Inside] : Inside, cast<BasicBlock>(Map[Block]));
        }
  return Entry;
}

OpenLoop::OpenLoop(Writer &W, const CountedLoop &Counted, ArrayRef<PHINode *> Phis,
                   function_ref<Value *(Type *)> NewSlot)
    : W(W) {
  BasicBlock *Before = Counted.L->getLoopPreheader();
  BasicBlock *Header = Counted.L->getHeader();
  BasicBlock *Latch = Counted.L->getLoopLatch();
  BasicBlock &Exit = Counted.exit();
  W.SetInsertPoint(&Counted.back());
  const auto SlotFor = [&](Value *V) { return NewSlot ? NewSlot(V->getType()) : W.variable(V->getType()); };
  NumberSlot = SlotFor(Counted.Round);
  Values Next;
  for (PHINode *Phi : Phis) {
    Start.push_back(Phi->getIncomingValueForBlock(Before));
    Next.push_back(Phi->getIncomingValueForBlock(Latch));
    Slots.push_back(SlotFor(Phi));
  }
  setState(Next);
  for (PHINode &Result : Exit.phis())
    Results.emplace_back(&Result,
                         find(Next, Result.removeIncomingValue(Latch, /*DeletePHIIfEmpty=*/false)) - Next.begin());
  Round = {.Entry = Header, .End = new UnreachableInst(Header->getContext())};
  ReplaceInstWithInst(Latch->getTerminator(), Round.End);

  W.SetInsertPoint(Header->getFirstInsertionPt());
  Number = W.CreateLoad(Counted.Round->getType(), NumberSlot);
  Counted.Round->replaceAllUsesWith(Number);
  Counted.Round->eraseFromParent();
  for (const auto &[Phi, Current] : zip(Phis, state())) {
    Phi->replaceAllUsesWith(Current);
    Phi->eraseFromParent();
  }
  Before->getTerminator()->setSuccessor(0, &Exit);
  W.SetInsertPoint(Before->getTerminator());
}

OpenLoop::Values OpenLoop::state() {
  Values State;
  for (const auto &[Slot, Like] : zip(Slots, Start))
    State.push_back(W.CreateLoad(Like->getType(), Slot));
  return State;
}

void OpenLoop::setState(ArrayRef<Value *> State) {
  for (const auto &[Slot, Held] : zip(Slots, State))
    W.CreateStore(Held, Slot);
}

void OpenLoop::runRound(Value *Current) {
  W.CreateStore(Current, NumberSlot);
  W.run(Round);
}

void OpenLoop::close() {
  const Values State = state();
  for (const auto &[Result, Place] : Results)
    Result->addIncoming(State[Place], W.GetInsertBlock());
}

} // namespace ferry
