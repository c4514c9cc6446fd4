#include "Schedule/BatchChecks.h"

#include "Kernel/ControlFlow.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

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
      SmallVector<BasicBlock *> Run = {First};
      Early.clear();
      Late.clear();
      while (absorb(*onward(*Run.back())))
        Run.push_back(onward(*Run.back()));
      Done.insert_range(Run);
      if (Run.size() > 1)
        merge(Run);
    }
  }

private:
  /// For a block that ends in a check.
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

  /// Sorts the block's instructions into those that its check needs and the others, if the check can join the run.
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

  /// The blocks stay as the slow path, which finds out which check has failed.
  void merge(ArrayRef<BasicBlock *> Run) {
    BasicBlock *Next = onward(*Run.back());
    BasicBlock *Fast = BasicBlock::Create(F.getContext(), "", &F, Next);
    IRBuilder<> Builder(Fast);
    Instruction *End = Builder.CreateBr(Next);
    Next->replacePhiUsesWith(Run.back(), Fast);
    for (Instruction *I : Late)
      I->moveBefore(End->getIterator());

    Builder.SetInsertPoint(Run.front()->getTerminator());
    for (Instruction *I : Early) {
      I->moveBefore(Builder.GetInsertPoint());
      I->dropUBImplyingAttrsAndMetadata({LLVMContext::MD_invariant_load});
    }
    Value *Passes = nullptr;
    for (const BasicBlock *Block : Run) {
      Value *Condition = cast<BranchInst>(Block->getTerminator())->getCondition();
      if (onwardSide(*Block) == 1)
        Condition = Builder.CreateNot(Condition);
      Passes = Passes ? Builder.CreateLogicalAnd(Passes, Condition) : Condition;
    }

    // If all but the last pass, the last fails.
    auto *Last = cast<BranchInst>(Run.back()->getTerminator());
    ReplaceInstWithInst(Last, BranchInst::Create(Last->getSuccessor(Last->getSuccessor(0) == Next)));
    BasicBlock *Slow = SplitBlock(Run.front(), Run.front()->getTerminator());
    ReplaceInstWithInst(Run.front()->getTerminator(), BranchInst::Create(Fast, Slow, Passes));
    if (constexpr size_t MostToKeep = 16; Run.size() > MostToKeep) {
      const DominatorTree Dominators(F);
      recompute(*Fast, Dominators);
      recompute(*Slow, Dominators);
    }
  }

  /// Keeping all subscripts of a long run would take too many registers, so each path works them out again. It starts
  /// from values that seem to depend on the branch, or the back end would see that they are the same.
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
  SmallVector<Instruction *> Early; ///< Of the current run: what moves above its first check.
  SetVector<Instruction *> Late;    ///< What moves below its last.
};

} // namespace

void batchChecks(Function &Optimized) { Batcher(Optimized).run(); }

} // namespace ferry
