#include "Analysis/Teams.h"

#include "Analysis/Markers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace ferry {

void allocateSharedMemory(Kernel &K) {
  constexpr uint64_t MaxBytes = 48 << 10; // What every GPU gives a block.
  constexpr unsigned SharedAddressSpace = 3;
  Module &M = *K.Body->getParent();
  const bool OnGPU = M.getTargetTriple().isGPU();
  uint64_t Total = 0;
  for (Instruction *I : K.instructions()) {
    if (!isMarker(I, Marker::Shared))
      continue;
    const uint64_t Bytes = constantArgument(I, 0);
    const Align Alignment(constantArgument(I, 1));
    Total = alignTo(Total, Alignment) + Bytes;
    if (Total > MaxBytes)
      K.report(Problem::Limit, *I,
               {"its team needs more than " + std::to_string(MaxBytes >> 10) + " KiB of shared memory"});

    // A CPU thread runs one team at a time.
    Type *Storage = ArrayType::get(Type::getInt8Ty(M.getContext()), Bytes);
    auto *Shared = new GlobalVariable(M, Storage, /*isConstant=*/false, GlobalValue::InternalLinkage,
                                      UndefValue::get(Storage), "ferry_shared", nullptr,
                                      OnGPU ? GlobalValue::NotThreadLocal : GlobalValue::LocalDynamicTLSModel,
                                      OnGPU ? SharedAddressSpace : 0);
    Shared->setAlignment(std::max(Alignment, Align(16))); // So that neighbours can be loaded together.
    I->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(Shared, I->getType()));
    I->eraseFromParent();
  }
}

namespace {

class Divergence {
public:
  Divergence(Function &Body, const ControlFlow &Flow) : Flow(Flow) {
    for (const Instruction &I : instructions(Body))
      if (isSource(I))
        Differing.insert(&I);
    for (size_t Next = 0; Next < Differing.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
      const Instruction *I = Differing[Next];
      for (const User *U : I->users())
        if (!isMarker(U, Marker::Uniform))
          Differing.insert(cast<Instruction>(U));
      if (I->isTerminator())
        spread(*I);
    }
  }

  /// The branch on which members may part before the block, if any.
  [[nodiscard]] const Instruction *branchBefore(const BasicBlock *Block) const { return Parted.lookup(Block); }

private:
  /// Members that load from one address get one value, unless each has its own copy of the memory or they race for it.
  static bool isSource(const Instruction &I) {
    if (const auto *Load = dyn_cast<LoadInst>(&I); Load && !Load->isAtomic()) {
      SmallVector<const Value *> Origins;
      getUnderlyingObjects(Load->getPointerOperand(), Origins, nullptr, /*MaxLookup=*/0);
      return any_of(Origins, [](const Value *V) { return !isa<GlobalVariable>(V) && !markerOf(V); });
    }
    const auto *Call = dyn_cast<CallInst>(&I);
    if (!Call)
      return I.isAtomic();
    if (markerOf(Call))
      return isMarker(Call, Marker::Index);
    const Function *Callee = Call->getCalledFunction();
    return !Callee || !Callee->isDeclaration() || Callee->isTargetIntrinsic();
  }

  /// Up to where the members meet again, they run different code and so come away with different values.
  void spread(const Instruction &Branch) {
    SmallSetVector<const BasicBlock *, 8> Region;
    const auto AddSuccessors = [&](const BasicBlock *Block) {
      Region.insert_range(
          make_filter_range(successors(Block), [&](const BasicBlock *Next) { return !Flow.isDoomed(Next); }));
    };
    AddSuccessors(Branch.getParent());
    if (Region.size() < 2)
      return;
    const BasicBlock *Meeting = Flow.PostDominators[Branch.getParent()]->getIDom()->getBlock();
    for (size_t Next = 0; Next < Region.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
      const BasicBlock *Block = Region[Next];
      if (Block == Meeting) {
        Differing.insert_range(make_pointer_range(Block->phis()));
        continue;
      }
      if (Parted.try_emplace(Block, &Branch).second)
        Differing.insert_range(make_pointer_range(make_range(Block->begin(), Block->getTerminator()->getIterator())));
      AddSuccessors(Block);
    }
  }

  const ControlFlow &Flow;
  SetVector<const Instruction *> Differing;
  DenseMap<const BasicBlock *, const Instruction *> Parted;
};

} // namespace

void checkCollectives(Kernel &K, const ControlFlow &Flow) {
  if (K.Plan.team.empty())
    return;
  const Divergence Members(*K.Body, Flow);
  for (const Instruction *I : K.instructions()) {
    if (!isMarker(I, Marker::Barrier) || I->getFunction() == K.Thread)
      continue;
    const Instruction *Branch = Members.branchBefore(I->getParent());
    if (!Branch && I->getFunction() == K.Body &&
        (!Flow.isDoomed(I->getParent()) || Flow.isDoomed(&K.Body->getEntryBlock())))
      continue;
    K.report(Problem::DivergentCollective, *I);
    if (Branch)
      K.Findings.back().Other = K.Files->chainOf(*Branch);
  }
}

} // namespace ferry
