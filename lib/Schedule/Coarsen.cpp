#include "Schedule/Coarsen.h"

#include "Kernel/ControlFlow.h"
#include "Schedule/Instance.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {
namespace {

constexpr unsigned MostIndices = 4;

/// Returns a copy with all calls inlined, and with parameters for more indices; or null if it is too long to coarsen.
Function *flatCopy(Function &PerIndex) {
  SmallVector<Type *> Parameters(PerIndex.getFunctionType()->params());
  Parameters.append(MostIndices - 1, Parameters.back());
  Function *Copy = Function::Create(FunctionType::get(PerIndex.getReturnType(), Parameters, false),
                                    GlobalValue::InternalLinkage, "ferry.lockstep", PerIndex.getParent());
  Copy->setAttributes(PerIndex.getAttributes());
  IRBuilder<> Builder(BasicBlock::Create(PerIndex.getContext(), "", Copy));
  SmallVector<CallBase *> Calls = {Builder.CreateCall(
      &PerIndex, to_vector_of<Value *>(make_pointer_range(drop_end(Copy->args(), MostIndices - 1))))};
  Builder.CreateRetVoid();

  constexpr unsigned Longest = 1500;
  while (!Calls.empty()) {
    CallBase *Call = Calls.pop_back_val();
    const Function *Callee = Call->getCalledFunction();
    if (!Callee || Callee->isDeclaration())
      continue;
    if (Copy->getInstructionCount() + Callee->getInstructionCount() > Longest) {
      Copy->eraseFromParent();
      return nullptr;
    }
    InlineFunctionInfo Info;
    InlineFunction(*Call, Info);
    append_range(Calls, Info.InlinedCallSites);
  }
  stripDebugInfo(*Copy); // The inlined locations belong to other functions' scopes.
  return Copy;
}

/// Repeats, for each further index, the instructions that *vary*: those that depend on the slowest index.
class Interleaver {
public:
  explicit Interleaver(Function &F) : F(F), Flow(F) {
    Varying.insert(F.getArg(FirstIndexParameter));
    for (size_t Next = 0; Next < Varying.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
      Varying.insert_range(Varying[Next]->users());
    for (BasicBlock &Block : F)
      (Flow.isDoomed(&Block) ? Doomed : Living).push_back(&Block);
  }

  /// Returns as many indices as a thread's registers are likely to hold, or 1 if indices can take different paths.
  [[nodiscard]] unsigned chooseIndices(bool IsBold) const {
    unsigned Work = 0;
    unsigned Loads = 0;
    bool Loops = false;
    bool SharesInLoop = false;
    for (const BasicBlock *Block : Living)
      for (const Instruction &I : *Block) {
        if (!canRepeat(I))
          return 1;
        const bool InLoop = Flow.Loops.getLoopFor(Block) != nullptr;
        Loops |= InLoop;
        SharesInLoop |= InLoop && isa<LoadInst>(I) && !varies(I);
        Work += varies(I);
        Loads += varies(I) && isa<LoadInst>(I);
      }
    // Unrolling already puts a loop's loads in flight together, so a loop gains only if the indices share a load.
    if (Living.empty() || (Loops && !SharesInLoop))
      return 1;
    if (Loops ? Loads <= 4 && Work <= 50 : IsBold && Loads <= 10 && Work <= 100)
      return MostIndices;
    return Loads <= 8 && Work <= 100 ? MostIndices / 2 : 1;
  }

  void run(unsigned Indices) {
    std::deque<ValueToValueMapTy> Maps(Indices - 1);
    for (const auto &[Number, Map] : enumerate(Maps))
      Map[F.getArg(FirstIndexParameter)] = F.getArg(PerIndexParameters + Number);

    SmallVector<std::pair<Instruction *, ValueToValueMapTy *>> Copies;
    SmallVector<BranchInst *> Checks;
    for (BasicBlock *Block : Living)
      for (Instruction *I : to_vector(make_pointer_range(*Block))) {
        if (varies(*I) && I->isTerminator())
          Checks.push_back(cast<BranchInst>(I));
        else if (varies(*I))
          for (ValueToValueMapTy &Map : reverse(Maps)) {
            Instruction *Copy = I->clone();
            Copy->insertAfter(I->getIterator());
            Map[I] = Copy;
            Copies.emplace_back(Copy, &Map);
          }
      }
    for (const auto &[Copy, Map] : Copies)
      RemapInstruction(Copy, *Map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    if (!Checks.empty())
      for (ValueToValueMapTy &Map : Maps)
        repeatChecks(Checks, Map);
    removeUnreachableBlocks(F);
  }

private:
  [[nodiscard]] bool varies(const Instruction &I) const { return Varying.contains(&I); }

  /// A branch that varies must be a check. An instruction whose effect would count twice rules coarsening out.
  [[nodiscard]] bool canRepeat(const Instruction &I) const {
    if (const auto *Branch = dyn_cast<BranchInst>(&I); Branch && varies(I))
      return Flow.isDoomed(Branch->getSuccessor(0)) || Flow.isDoomed(Branch->getSuccessor(1));
    if (I.isTerminator())
      return !varies(I);
    if (const auto *Call = dyn_cast<CallInst>(&I))
      return isa<AssumeInst>(Call) ||
             (isa<IntrinsicInst>(Call) && Call->doesNotAccessMemory() && !Call->isConvergent());
    return !I.isAtomic() && !I.isVolatile() && !isa<AllocaInst>(I);
  }

  /// Follows each check with the same for one more index, which has its own copy of the code that reports a fault.
  void repeatChecks(ArrayRef<BranchInst *> Checks, ValueToValueMapTy &Map) {
    SmallVector<BasicBlock *> Added;
    for (BasicBlock *Block : Doomed)
      Map[Block] = Added.emplace_back(CloneBasicBlock(Block, Map, "", &F));
    for (BranchInst *Check : Checks) {
      const unsigned Onward = is_contained(Doomed, Check->getSuccessor(0));
      BasicBlock *Again = Added.emplace_back(BasicBlock::Create(F.getContext(), "", &F));
      Check->clone()->insertInto(Again, Again->end());
      Check->getSuccessor(Onward)->replacePhiUsesWith(Check->getParent(), Again);
      Map[Check->getParent()] = Again;
    }
    // Only the branches to faults go to the copies. A passing check may lead straight to another check's block, which
    // `Map` would otherwise redirect too.
    for (BasicBlock *Block : Added)
      for (Instruction &I : *Block) {
        const SmallVector<Value *> Before(I.operands());
        RemapInstruction(&I, Map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
        for (const auto &[Position, Operand] : enumerate(Before))
          if (auto *Target = dyn_cast<BasicBlock>(Operand); Target && !is_contained(Doomed, Target))
            I.setOperand(Position, Target);
      }
    for (BranchInst *Check : Checks)
      Check->setSuccessor(is_contained(Doomed, Check->getSuccessor(0)), cast<BasicBlock>(Map[Check->getParent()]));
    for (BasicBlock *Block : Added)
      for (PHINode &Phi : Block->phis())
        Phi.removeIncomingValueIf([&](unsigned From) { return !is_contained(Added, Phi.getIncomingBlock(From)); },
                                  /*DeletePHIIfEmpty=*/false);
  }

  Function &F;
  ControlFlow Flow;
  SetVector<const Value *> Varying;
  SmallVector<BasicBlock *> Living, Doomed; ///< Every path from a doomed block ends in a fault.
};

} // namespace

Lockstep coarsen(Function &PerIndex, bool IsBold, Simplifier &Simplify) {
  assert(PerIndex.arg_size() == PerIndexParameters && "this is not a per-index function");
  Function *Copy = flatCopy(PerIndex);
  if (!Copy)
    return {};
  // Optimising first moves a running sum from memory into a register. Afterwards it could not, since the stores of
  // different indices would seem to alias.
  Simplify.optimize(*Copy);
  Interleaver Weave(*Copy);
  const unsigned Indices = Weave.chooseIndices(IsBold);
  if (Indices == 1)
    return {}; // Nothing calls the copy, so the optimiser deletes it.
  Weave.run(Indices);
  return {.Code = Copy, .Indices = Indices};
}

} // namespace ferry
