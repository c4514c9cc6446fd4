#include "Loops/Pieces.h"

#include "Loops/OpenLoop.h"
#include "Writes/Values.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

static constexpr unsigned SlotBytes = 8;

std::optional<CountedLoop> findLoopToCut(const Draft &D, const Nest &Code) {
  const auto &Loops = Code.Flow.Loops.getTopLevelLoops();
  const std::optional<CountedLoop> Counted = Loops.size() == 1 ? CountedLoop::of(*Loops.front()) : std::nullopt;
  if (!Counted || Counted->isShorterThan(FewestRounds) || !D.Math.of(Counted->Last) || D.K.PartialBytes != 0 ||
      any_of(instructions(*D.Body), IsaPred<AllocaInst>))
    return std::nullopt;
  const Blocks Head = Nest::leadingTo(*Counted);
  for (BasicBlock *Block : Head)
    for (const Instruction &I : *Block)
      if (I.getType()->isSized() && I.getDataLayout().getTypeAllocSize(I.getType()) > SlotBytes &&
          (isa<PHINode>(I) || !Counted->L->contains(&I)))
        return std::nullopt;
  // The stores before the loop are made after it, so nothing in between may miss them.
  for (const Touch &T : Code.Touches)
    if (T.isEffect() && Head.contains(T.block()) &&
        (Counted->L->contains(T.I) || T.I->isAtomic() || any_of(Code.Touches, [&](const Touch &Other) {
           return !Other.Writes && Other.Leaf == T.Leaf && Head.contains(Other.block()) &&
                  Nest::mayPrecede(*T.I, *Other.I);
         })))
      return std::nullopt;
  return Counted;
}

/// A piece has the body's two parameters, which a kernel without reductions leaves unused. They now hold the seat.
static Pieces::Seat seatIn(IRBuilderBase &Builder) {
  const Function &F = *Builder.GetInsertBlock()->getParent();
  return {.Record = F.getArg(0), .Number = Builder.CreatePtrToInt(F.getArg(1), Builder.getInt64Ty())};
}

static void callPiece(Writer &W, Function *Piece, Pieces::Seat At) {
  W.CreateCall(Piece, {At.Record, W.CreateIntToPtr(W.CreateZExt(At.Number, W.getInt64Ty()), W.getPtrTy())});
}

static void returnAt(Instruction &I) {
  BasicBlock *Block = I.getParent();
  Block->splitBasicBlock(&I);
  ReplaceInstWithInst(Block->getTerminator(), ReturnInst::Create(I.getContext()));
}

Pieces::Pieces(Draft &D, const Nest &Code, const CountedLoop &Counted, ArrayRef<Fetch> Operands, unsigned Seats,
               bool UsesExtremeInstructions)
    : Folds(Counted, {.UsesGrid = true, .ReordersSums = true}), Seats(Seats) {
  Function &Whole = *D.Body;
  const Blocks Head = Nest::leadingTo(Counted);
  const SmallVector<BasicBlock *> Tail = Code.entriesOfTail(Head);
  SmallVector<Instruction *> Effects;
  for (const Touch &T : Code.Touches)
    if (T.isEffect() && Head.contains(T.block()))
      Effects.push_back(T.I);
  BasicBlock *Serial = copyLoop(Counted);
  if (UsesExtremeInstructions && !Folds.Obstacle)
    Folds.useExtremeInstructions();

  Writer W(D.K, Counted.back());
  OpenLoop Loop(W, Counted, Folds.Phis, [&](Type *Held) {
    IRBuilder<> AtStart(&Whole.getEntryBlock().front());
    return slot(AtStart, seatIn(AtStart), addSlot(Held));
  });
  RoundNumber = Loop.Number;
  Instruction *Cut = createMarker(W, Marker::Opaque, W.getInt64Ty(), W.getInt64(0)); // It only marks the place.
  if (Value *Doubt = Folds.Obstacle ? nullptr : Folds.doubt(W, Loop.Start, Loop.state()))
    W.leaveIf(Doubt, Serial);
  Loop.close();

  Round = cutOutRound(Whole, Loop.Round, Operands);
  Before = cutOutBefore(Whole, *Cut, Loop.Start, Tail, Effects);
  After = copyOf(Whole);
  for (Function *Piece : {Before, Round, After})
    eraseDeadCode(*Piece);
}

Function *Pieces::cutOutRound(Function &Whole, Region Own, ArrayRef<Fetch> Operands) {
  ValueToValueMapTy Map;
  Function *Piece = CloneFunction(&Whole, Map);
  auto *Entry = cast<BasicBlock>(Map[Own.Entry]);
  IRBuilder<> Builder(BranchInst::Create(Entry, BasicBlock::Create(Piece->getContext(), "", Piece, &Piece->front())));
  const Seat At = seatIn(Builder);
  for (const Fetch &Operand : Operands) {
    Type *Held = Operand.Load.I->getType();
    auto *Load = cast<Instruction>(Map[Operand.Load.I]);
    Load->replaceAllUsesWith(Builder.CreateLoad(Held, slot(Builder, At, addSlot(Held))));
    Load->eraseFromParent();
  }

  // What the round needs from before the loop is computed again if it follows from the index, and else handed on.
  const Blocks Inside(from_range, depth_first(Own.Entry));
  SetVector<Instruction *> Needed;
  for (BasicBlock *Block : depth_first(Own.Entry))
    for (Instruction &I : *Block)
      for (Use &U : I.operands())
        if (auto *Outside = dyn_cast<Instruction>(U);
            Outside && !Inside.contains(Outside->getParent()) &&
            (!isa<PHINode>(I) || Inside.contains(cast<PHINode>(I).getIncomingBlock(U))))
          Needed.insert(Outside);
  Slice Parts;
  Slice::Copies Known;
  SmallVector<std::pair<Value *, Value *>> Replacements;
  for (Instruction *Outside : Needed) {
    Value *Copy = Map[Outside];
    if (Parts.addHarmless(Copy)) {
      Replacements.emplace_back(Copy, Slice::copy(Copy, Parts, Known, Builder));
    } else {
      Inputs.emplace_back(Outside, addSlot(Outside->getType()));
      Replacements.emplace_back(Copy, Builder.CreateLoad(Outside->getType(), slot(Builder, At, Inputs.back().second)));
    }
  }
  for (const auto &[Old, New] : Replacements)
    Old->replaceAllUsesWith(New);
  ReplaceInstWithInst(cast<Instruction>(Map[Own.End]), ReturnInst::Create(Piece->getContext()));
  return Piece;
}

Function *Pieces::cutOutBefore(Function &Whole, Instruction &Cut, ArrayRef<Value *> Start, ArrayRef<BasicBlock *> Tail,
                               ArrayRef<Instruction *> Effects) {
  ValueToValueMapTy Map;
  Function *Piece = CloneFunction(&Whole, Map);
  IRBuilder<> Builder(cast<Instruction>(Map[&Cut]));
  const Seat At = seatIn(Builder);
  const auto Hand = [&](Value *V, unsigned Number) {
    Builder.CreateStore(isa<Instruction>(V) ? &*Map[V] : V, slot(Builder, At, Number));
  };
  for (const auto &[Number, Part] : enumerate(Start))
    Hand(Part, 1 + Number);
  for (const auto &[Input, Number] : Inputs)
    Hand(Input, Number);
  Reached = addSlot(Builder.getInt1Ty());
  Hand(Builder.getTrue(), Reached);
  returnAt(*Builder.GetInsertPoint());
  for (BasicBlock *Block : Tail)
    returnAt(*cast<BasicBlock>(Map[Block])->getFirstInsertionPt());
  for (Instruction *I : Effects)
    cast<Instruction>(Map[I])->eraseFromParent();
  return Piece;
}

unsigned Pieces::addSlot(Type *Held) {
  Slots.push_back(Held);
  return Slots.size() - 1;
}

/// One slot's values for all seats lie side by side, so that a loop over the seats can be vectorised.
Value *Pieces::slot(IRBuilderBase &Builder, Seat At, unsigned Number) const {
  Value *First = Builder.CreateConstInBoundsGEP1_32(Builder.getInt8Ty(), At.Record, Number * Seats * SlotBytes);
  return Seats == 1 || Number == 0 ? First : Builder.CreateInBoundsGEP(Slots[Number], First, At.Number);
}

Value *Pieces::createRecord(Writer &W) const {
  AllocaInst *Record = W.variable(W.getInt64Ty(), Slots.size() * Seats);
  Value *Address = W.CreatePointerBitCastOrAddrSpaceCast(Record, W.getPtrTy());
  for (const auto &[Number, Held] : enumerate(Slots))
    if (Seats == 1)
      W.CreateStore(Constant::getNullValue(Held), slot(W, {Address, nullptr}, Number));
  return Address;
}

Value *Pieces::before(Writer &W, Seat At) const {
  W.CreateStore(W.getFalse(), slot(W, At, Reached));
  callPiece(W, Before, At);
  return W.CreateLoad(W.getInt1Ty(), slot(W, At, Reached));
}

void Pieces::round(Writer &W, Seat At, Value *Number, ArrayRef<Value *> Operands) const {
  W.CreateStore(W.CreateZExt(Number, Slots.front()), slot(W, At, 0));
  for (const auto &[Place, Operand] : enumerate(Operands))
    W.CreateStore(Operand, slot(W, At, 1 + Folds.Phis.size() + Place));
  callPiece(W, Round, At);
}

void Pieces::after(Writer &W, Seat At) const { callPiece(W, After, At); }

unsigned Pieces::sizeOfAfter() const {
  return count_if(instructions(*After),
                  [](Instruction &I) { return !isa<BranchInst, CastInst, PHINode>(I) && !isUniform(&I); });
}

Writer::Values Pieces::state(Writer &W, Seat At) const {
  Writer::Values State;
  for (const unsigned Number : seq<unsigned>(1, 1 + Folds.Phis.size()))
    State.push_back(W.CreateLoad(Slots[Number], slot(W, At, Number)));
  return State;
}

void Pieces::setState(Writer &W, Seat At, ArrayRef<Value *> State) const {
  for (const auto &[Place, Part] : enumerate(State))
    W.CreateStore(Part, slot(W, At, 1 + Place));
}

NewBody::NewBody(Draft &D) : Old(D.Body) {
  D.Body = Function::Create(Old->getFunctionType(), GlobalValue::InternalLinkage, Old->getName(), Old->getParent());
  Return = ReturnInst::Create(Old->getContext(), BasicBlock::Create(Old->getContext(), "", D.Body));
}

} // namespace ferry
