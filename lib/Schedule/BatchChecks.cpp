#include "Schedule/BatchChecks.h"

#include "Kernel/ControlFlow.h"
#include "Schedule/RangeTests.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

/// A *chain* is a series of basic blocks, each of which ends in a check and leads only to the next or to a fault.
class Batcher {
public:
  explicit Batcher(Function &F) : F(F) {
    const ControlFlow Flow(F);
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
      if (Flow.isDoomed(Block))
        Doomed.insert(Block);
      else
        Living.push_back(Block);
  }

  void run() {
    SmallPtrSet<BasicBlock *, 32> Done;
    for (BasicBlock *First : Living) {
      if (!onwardSide(*First) || Done.contains(First))
        continue;
      SmallVector<BasicBlock *> Chain = {First};
      Early.clear();
      Late.clear();
      while (absorb(*onward(*Chain.back())))
        Chain.push_back(onward(*Chain.back()));
      Done.insert_range(Chain);
      if (Chain.size() > 1)
        merge(Chain);
    }
  }

private:
  /// If the block ends in a check, returns which of its successors is taken when the check passes.
  [[nodiscard]] std::optional<unsigned> onwardSide(const BasicBlock &Block) const {
    const auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
    if (!Branch || !Branch->isConditional())
      return std::nullopt;
    const bool FailsIfTrue = Doomed.contains(Branch->getSuccessor(0));
    return FailsIfTrue != Doomed.contains(Branch->getSuccessor(1)) ? std::optional<unsigned>(FailsIfTrue)
                                                                   : std::nullopt;
  }

  [[nodiscard]] BasicBlock *onward(const BasicBlock &Block) const {
    return Block.getTerminator()->getSuccessor(onwardSide(Block).value_or(0));
  }

  /// Returns whether the block's check can join the current chain. It can if all that the check and its fault need can
  /// be computed before the chain's first check. Those instructions then go into `Early`, and the others into `Late`.
  bool absorb(BasicBlock &Block) {
    if (!onwardSide(Block) || !Block.getSinglePredecessor() || !Block.phis().empty())
      return false;
    const auto IsPlain = [](const Instruction &I) {
      return !I.isAtomic() && !I.isVolatile() && (isa<StoreInst>(I) || !I.mayHaveSideEffects()) &&
             !(isa<CallInst>(I) && cast<CallInst>(I).isConvergent());
    };
    if (!all_of(Block, IsPlain))
      return false;

    SetVector<Instruction *> Needed;
    const auto Need = [&](Value *V) {
      if (auto *I = dyn_cast<Instruction>(V); I && (I->getParent() == &Block || Late.contains(I)))
        Needed.insert(I);
    };
    Need(cast<BranchInst>(Block.getTerminator())->getCondition());
    for (Instruction &I : Block)
      if (any_of(I.users(), [&](const User *U) { return Doomed.contains(cast<Instruction>(U)->getParent()); }))
        Need(&I);
    for (size_t Next = 0; Next < Needed.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
      const Instruction *I = Needed[Next];
      if (!isSafeToSpeculativelyExecute(I) ||
          (I->mayReadFromMemory() && !I->hasMetadata(LLVMContext::MD_invariant_load)))
        return false;
      for_each(I->operands(), Need);
    }

    Late.insert_range(make_pointer_range(drop_end(Block)));
    for (Instruction *I : Late)
      if (Needed.contains(I))
        Early.push_back(I);
    Late.remove_if([&](Instruction *I) { return Needed.contains(I); });
    return true;
  }

  Value *allPass(ArrayRef<BasicBlock *> Chain, IRBuilderBase &Builder) const {
    const auto ConditionOf = [](const BasicBlock *Block) {
      return cast<BranchInst>(Block->getTerminator())->getCondition();
    };
    const auto FailsIfTrue = [&](const BasicBlock *Block) { return onwardSide(*Block) == 1; };
    const SmallVector<Value *> Failures = map_to_vector(make_filter_range(Chain, FailsIfTrue), ConditionOf);
    Value *Passes = nullptr;
    for (const BasicBlock *Block : Chain) {
      Value *Condition = ConditionOf(Block);
      if (FailsIfTrue(Block) && isCoveredBy(Condition, Failures))
        continue;
      if (FailsIfTrue(Block))
        Condition = Builder.CreateNot(Condition);
      Condition = compareInHalves(Condition, Builder);
      Passes = Passes ? Builder.CreateLogicalAnd(Passes, Condition) : Condition;
    }
    return Passes;
  }

  /// Tests all of the chain's checks at once. The old blocks stay as the slow path, which finds the one that fails.
  void merge(ArrayRef<BasicBlock *> Chain) {
    BasicBlock *Next = onward(*Chain.back());
    BasicBlock *Fast = BasicBlock::Create(F.getContext(), "", &F, Next);
    IRBuilder<> Builder(Fast);
    Instruction *End = Builder.CreateBr(Next);
    Next->replacePhiUsesWith(Chain.back(), Fast);
    for (Instruction *I : Late)
      I->moveBefore(End->getIterator());

    Builder.SetInsertPoint(Chain.front()->getTerminator());
    for (Instruction *I : Early) {
      I->moveBefore(Builder.GetInsertPoint());
      I->dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
    }
    Value *Passes = allPass(Chain, Builder);

    // The slow path runs only if some check fails, so its last check need not be tested.
    auto *Last = cast<BranchInst>(Chain.back()->getTerminator());
    ReplaceInstWithInst(Last, BranchInst::Create(Last->getSuccessor(Last->getSuccessor(0) == Next)));
    BasicBlock *Slow = SplitBlock(Chain.front(), Chain.front()->getTerminator());
    ReplaceInstWithInst(Chain.front()->getTerminator(), BranchInst::Create(Fast, Slow, Passes));
    if (constexpr size_t MostToKeep = 16; Chain.size() > MostToKeep) {
      const DominatorTree Dominators(F);
      recompute(*Fast, Dominators);
      recompute(*Slow, Dominators);
    }
  }

  /// Keeping all subscripts of a long chain would take too many registers, so each path computes them again. Its
  /// operands pass through a `select` on the branch's condition, or the back end would merge the two computations.
  void recompute(BasicBlock &Path, const DominatorTree &Dominators) {
    auto *Branch = cast<BranchInst>(Path.getSinglePredecessor()->getTerminator());
    IRBuilder<> Builder(Branch);
    const BasicBlock::iterator Start = Path.begin();
    DenseMap<Value *, Value *> Again;
    for (Instruction *I : Early) {
      Instruction *Copy = I->clone();
      Copy->insertBefore(Start);
      for (Use &Operand : Copy->operands()) {
        if (!Again.contains(Operand) && isa<Instruction>(Operand) && Operand->getType()->isIntegerTy()) {
          Value *Zero = Constant::getNullValue(Operand->getType());
          Again[Operand] = Branch->getSuccessor(0) == &Path
                               ? Builder.CreateSelect(Branch->getCondition(), Operand, Zero)
                               : Builder.CreateSelect(Branch->getCondition(), Zero, Operand);
        }
        Operand = Again.lookup_or(Operand, Operand.get());
      }
      Again[I] = Copy;
      I->replaceUsesWithIf(Copy, [&](const Use &U) { return Dominators.dominates(Copy, U); });
    }
  }

  Function &F;
  SmallVector<BasicBlock *> Living;
  SmallPtrSet<const BasicBlock *, 16> Doomed;
  SmallVector<Instruction *> Early; ///< What moves above the current chain's first check.
  SetVector<Instruction *> Late;    ///< What moves below the current chain's last check.
};

} // namespace

void batchChecks(Module &Optimized, const ScheduleOptions &Options) {
  if (!Options.BatchesChecks || !Options.usesGrid(targetOf(Optimized)))
    return;
  for (Function &F : Optimized)
    if (!F.isDeclaration()) {
      Batcher(F).run();
      compareUnsigned(F);
    }
}

} // namespace ferry
