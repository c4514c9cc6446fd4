#include "Kernel/Divergence.h"

#include "Kernel/Markers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {

/// Whether an instruction may give members different results even if its operands are the same. A load does so only if
/// each member has its own copy of the memory, or if it is atomic.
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

Divergence::Divergence(Function &Body, const ControlFlow &Flow, bool (*AlsoDiffers)(const Instruction &)) : Flow(Flow) {
  for (const Instruction &I : instructions(Body))
    if (isSource(I) || (AlsoDiffers && AlsoDiffers(I)))
      Differing.insert(&I);
  propagate([](const Use &U) { return isMarker(U.getUser(), Marker::Uniform); });
}

Divergence::Divergence(Function &Body, const ControlFlow &Flow, const DenseSet<const Value *> &SameInWarp)
    : Flow(Flow) {
  for (const Instruction &I : instructions(Body))
    if (isSource(I) && !SameInWarp.contains(&I))
      Differing.insert(&I);
  propagate([&](const Use &U) {
    return SameInWarp.contains(U.getUser()) || isMarker(U.getUser(), Marker::Uniform) ||
           isMarker(U.getUser(), Marker::Ballot) || (isMarker(U.getUser(), Marker::Shuffle) && U.getOperandNo() == 0);
  });
}

void Divergence::propagate(function_ref<bool(const Use &)> IsStopped) {
  for (size_t Next = 0; Next < Differing.size(); ++Next) { // NOLINT(modernize-loop-convert): the set grows.
    const Instruction *I = Differing[Next];
    for (const Use &U : I->uses())
      if (!IsStopped(U))
        Differing.insert(cast<Instruction>(U.getUser()));
    if (I->isTerminator())
      spread(*I);
  }
}

/// Members that part at a branch run different code until they meet again, so all that this code computes may differ.
void Divergence::spread(const Instruction &Branch) {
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
    if (Block == Meeting)
      continue;
    if (Parted.try_emplace(Block, &Branch).second)
      Differing.insert_range(make_pointer_range(make_range(Block->begin(), Block->getTerminator()->getIterator())));
    AddSuccessors(Block);
  }
  if (!Region.contains(Meeting))
    return;
  // A phi there differs only if the paths from this branch bring it different values. Other paths do not count.
  for (const PHINode &Phi : Meeting->phis()) {
    SmallPtrSet<const Value *, 2> Brought;
    for (const auto &[From, Incoming] : zip(Phi.blocks(), Phi.incoming_values()))
      if (From == Branch.getParent() || (From != Meeting && Region.contains(From)))
        Brought.insert(Incoming);
    if (Brought.size() > 1)
      Differing.insert(&Phi);
  }
}

} // namespace ferry
