#include "Loops/OpenLoop.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

/// The copies lead on to where the blocks do.
static void copyBlocks(ArrayRef<BasicBlock *> Inside, ValueToValueMapTy &Map) {
  SmallVector<BasicBlock *> Copies;
  for (BasicBlock *Block : Inside)
    Map[Block] = Copies.emplace_back(CloneBasicBlock(Block, Map, "", Block->getParent()));
  remapInstructionsInBlocks(Copies, Map);
  for (const auto &[Block, Copy] : zip(Inside, Copies))
    for (BasicBlock *Next : successors(Block))
      if (Map.count(Next) == 0)
        for (PHINode &Phi : Next->phis()) {
          Value *Brought = Phi.getIncomingValueForBlock(Block);
          Phi.addIncoming(Map.count(Brought) != 0 ? &*Map[Brought] : Brought, Copy);
        }
}

BasicBlock *copyLoop(const CountedLoop &Counted) {
  BasicBlock *Header = Counted.L->getHeader();
  BasicBlock *Entry = BasicBlock::Create(Header->getContext(), "", Header->getParent());
  ValueToValueMapTy Map;
  Map[Counted.L->getLoopPreheader()] = Entry;
  copyBlocks(Counted.L->getBlocks(), Map);
  BranchInst::Create(cast<BasicBlock>(Map[Header]), Entry);
  return Entry;
}

OpenLoop::OpenLoop(Writer &W, const CountedLoop &Counted, ArrayRef<PHINode *> Phis,
                   function_ref<Value *(Type *)> NewSlot)
    : W(W), Inside(Counted.L->blocks()) {
  BasicBlock *Before = Counted.L->getLoopPreheader();
  BasicBlock *Header = Counted.L->getHeader();
  BasicBlock *Latch = Counted.L->getLoopLatch();
  BasicBlock &Exit = Counted.exit();
  W.SetInsertPoint(&Counted.back());
  const auto SlotFor = [&](Value *V) { return NewSlot ? NewSlot(V->getType()) : W.variable(V->getType()); };
  Value *NumberSlot = SlotFor(Counted.Round);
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

void OpenLoop::runRound(Value *Current, ValueToValueMapTy &Copies) {
  copyBlocks(Inside, Copies);
  Copies[Number]->replaceAllUsesWith(W.CreateZExt(Current, Number->getType()));
  W.run({.Entry = cast<BasicBlock>(Copies[Round.Entry]), .End = cast<Instruction>(Copies[Round.End])});
}

void OpenLoop::runRound(Value *Current) {
  ValueToValueMapTy Copies;
  runRound(Current, Copies);
}

void OpenLoop::close() {
  const Values State = state();
  for (const auto &[Result, Place] : Results)
    Result->addIncoming(State[Place], W.GetInsertBlock());
}

} // namespace ferry
