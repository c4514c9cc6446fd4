#include "Schedule/Segments.h"

#include "Kernel/Divergence.h"
#include "Kernel/Markers.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static SmallVector<Instruction *> instructionsWhere(Function &F, function_ref<bool(Instruction &)> Wanted) {
  return to_vector(make_pointer_range(make_filter_range(instructions(F), Wanted)));
}

/// All members share one context, so they overwrite the words that `Keep` leaves there for recursive functions. This
/// gives each member its own copy of them, and stores that again after each barrier.
static void keepAgainAfterBarriers(const Instance &In) {
  Function &Body = In.body();
  const auto Keeps = instructionsWhere(Body, [](Instruction &I) { return isMarker(&I, Marker::Keep); });
  const auto Barriers = instructionsWhere(Body, [](Instruction &I) { return isMarker(&I, Marker::Barrier); });
  DenseMap<Value *, Value *> Copies;
  for (Instruction *Keep : Keeps) {
    Value *Slot = Keep->getOperand(0);
    Value *Word = Keep->getOperand(1);
    if (!Copies.contains(Slot)) {
      Copies[Slot] = IRBuilder<>(&Body.front().front()).CreateAlloca(Word->getType());
      for (Instruction *Barrier : Barriers) {
        IRBuilder<> Builder(Barrier->getNextNode());
        createMarker(Builder, Marker::Keep, Builder.getVoidTy(),
                     {Slot, Builder.CreateLoad(Word->getType(), Copies[Slot])});
      }
    }
    IRBuilder<>(Keep).CreateStore(Word, Copies[Slot]);
  }
}

static bool hasBarrier(const BasicBlock *Block) {
  return any_of(*Block, [](const Instruction &I) { return isMarker(&I, Marker::Barrier); });
}

/// Adds barriers where all members pass anyway. Each segment gets its own copy of the blocks that it may run, and a
/// barrier where many segments meet keeps those copies few. One at the head of a loop also separates the work on a
/// tile, which vectorises, from the loads of the next tile, which seldom do.
static void addBarriers(Function &Body, const ControlFlow &Flow, const Divergence &Members) {
  constexpr size_t MaxCopies = 4;
  DenseMap<const BasicBlock *, SmallPtrSet<const BasicBlock *, MaxCopies>> Leaving;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&Body)) {
    SmallPtrSet<const BasicBlock *, MaxCopies> Starts;
    for (const BasicBlock *From : predecessors(Block))
      Starts.insert_range(Leaving[From]);
    const bool HeadsSegments = Flow.Loops.isLoopHeader(Block) && any_of(Flow.Loops[Block]->blocks(), hasBarrier);
    if ((HeadsSegments || Starts.size() > MaxCopies) && !Members.branchBefore(Block) && !Flow.isDoomed(Block)) {
      IRBuilder<> Builder(Block, Block->getFirstInsertionPt());
      createMarker(Builder, Marker::Barrier, Builder.getVoidTy(), {});
    }
    if (hasBarrier(Block))
      Starts = {Block};
    Leaving[Block] = std::move(Starts);
  }
}

static bool outlivesItsSegment(const Instruction &I, const Segments &Cut) {
  SmallSetVector<BasicBlock *, 16> LiveInto;
  const auto Add = [&](BasicBlock *Block) { return Block != I.getParent() && LiveInto.insert(Block); };
  for (const Use &U : I.uses()) {
    const auto *Phi = dyn_cast<PHINode>(U.getUser());
    Add(Phi ? Phi->getIncomingBlock(U) : cast<Instruction>(U.getUser())->getParent());
  }
  for (size_t Next = 0; Next < LiveInto.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    if (Cut.Starts.contains(LiveInto[Next]))
      return true;
    for_each(predecessors(LiveInto[Next]), Add);
  }
  return false;
}

/// Collects the instructions that compute `V` from indices and launch values, operands first. Returns false if `V`
/// depends on anything else, or if they are too many.
static bool findRecipe(Value *V, SmallSetVector<Instruction *, 8> &Recipe, unsigned Depth = 0) {
  constexpr size_t MaxLength = 16;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || isa<AllocaInst>(I) || Recipe.contains(I))
    return true;
  const bool IsPure =
      isa<BinaryOperator, CastInst, GetElementPtrInst, CmpInst, SelectInst>(I) ||
      is_contained({Marker::Index, Marker::Value, Marker::InBlock, Marker::Uniform, Marker::Grid}, markerOf(I));
  return IsPure && Depth < MaxLength &&
         all_of(
             I->operands(), [&](Value *Operand) { return findRecipe(Operand, Recipe, Depth + 1); }) &&
         Recipe.insert(I) && Recipe.size() <= MaxLength;
}

/// Recomputes a cheap value wherever it is used. If an index were loaded from a variable instead, the vectoriser would
/// not see that it rises by one from member to member.
static void recomputeAtEachUse(Instruction &I) {
  SmallSetVector<Instruction *, 8> Recipe;
  if (!findRecipe(&I, Recipe))
    return;
  DenseMap<Instruction *, Value *> Before; // A phi may name one block twice, and must then have one value for it.
  for (Use &U : make_early_inc_range(I.uses())) {
    const auto *Phi = dyn_cast<PHINode>(U.getUser());
    Instruction *At = Phi ? Phi->getIncomingBlock(U)->getTerminator() : cast<Instruction>(U.getUser());
    if (!Before.contains(At)) {
      DenseMap<Value *, Value *> Again;
      for (Instruction *Original : Recipe) {
        Instruction *Copy = Original->clone();
        Copy->insertBefore(At->getIterator());
        for (Use &Operand : Copy->operands())
          Operand = Again.lookup_or(Operand, Operand.get());
        Again[Original] = Copy;
      }
      Before[At] = Again[&I];
    }
    U = Before[At];
  }
}

SmallVector<BasicBlock *> Segments::blocksFrom(BasicBlock *Start) const {
  SmallSetVector<BasicBlock *, 16> Blocks;
  Blocks.insert(Start);
  for (size_t Next = 0; Next < Blocks.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    Blocks.insert_range(
        make_filter_range(successors(Blocks[Next]), [&](BasicBlock *To) { return !Starts.contains(To); }));
  return to_vector(Blocks);
}

Segments cutIntoSegments(const Instance &In) {
  Function &Body = In.body();
  removeUnreachableBlocks(Body);
  for (Instruction *Lifetime : instructionsWhere(Body, IsaPred<LifetimeIntrinsic>))
    Lifetime->eraseFromParent();

  const ControlFlow Flow(Body);
  // Addresses of variables differ among members, since each has its own. So do loads, since one member may store
  // before the next loads.
  const Divergence Members(Body, Flow, [](const Instruction &I) { return isa<AllocaInst, LoadInst>(I); });
  addBarriers(Body, Flow, Members);
  if (In.Plan.recursive)
    keepAgainAfterBarriers(In);

  Segments Cut;
  BasicBlock *Entry = &Body.getEntryBlock();
  Cut.Starts.insert(SplitBlock(Entry, Entry->begin()));
  for (Instruction *Variable : instructionsWhere(Body, IsaPred<AllocaInst>))
    Variable->moveBefore(Entry->getTerminator()->getIterator());
  for (Instruction *Barrier : instructionsWhere(Body, [](Instruction &I) { return isMarker(&I, Marker::Barrier); })) {
    Cut.Starts.insert(SplitBlock(Barrier->getParent(), Barrier->getIterator()));
    Barrier->eraseFromParent();
  }

  const auto Outlives = [&](Instruction &I) { return !isa<AllocaInst>(I) && outlivesItsSegment(I, Cut); };
  for (Instruction *I : instructionsWhere(Body, Outlives))
    recomputeAtEachUse(*I);
  for (Instruction *I : instructionsWhere(Body, Outlives))
    if (const bool Differs = Members.differs(I); const AllocaInst *Variable = DemoteRegToStack(*I))
      if (!Differs)
        Cut.Uniform.insert(Variable);
  return Cut;
}

} // namespace ferry
