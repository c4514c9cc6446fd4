#include "Target/AMDGCNMiscompiles.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Pass.h"
#include "llvm/TargetParser/TargetParser.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {
namespace {

/// The structurizer hoists a free instruction, such as a cast, out of a block that hands it straight to a phi. It then
/// rewires the phis as if the block were one arm of a plain `if`, and other paths get poison. With an empty block
/// before the phi, it hoists nothing.
struct KeepValuesFromPhis : FunctionPass {
  KeepValuesFromPhis() : FunctionPass(ID) {}

  bool runOnFunction(Function &F) override {
    SmallVector<BasicBlock *> Exposed;
    for (BasicBlock &Block : F)
      if (const BasicBlock *Next = Block.getSingleSuccessor())
        if (any_of(Next->phis(), [&](const PHINode &Phi) {
              const auto *Given = dyn_cast<Instruction>(Phi.getIncomingValueForBlock(&Block));
              return Given && Given->getParent() == &Block;
            }))
          Exposed.push_back(&Block);
    for (BasicBlock *Block : Exposed)
      SplitBlock(Block, Block->getTerminator());
    return !Exposed.empty();
  }

  static inline char ID = 0;
};

} // namespace

void rescaleStackPointer(Function &F, StringRef Arch) {
  using namespace PatternMatch;
  if (const AMDGPU::IsaVersion Version = AMDGPU::getIsaVersion(Arch);
      Version.Major == 10 || (Version.Major == 9 && Version.Minor < 4))
    return;
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (match(&I, m_PtrToInt(m_Intrinsic<Intrinsic::stacksave>()))) {
      IRBuilder<> Builder(&I);
      Value *Lanes = Builder.CreateZExt(amdgcnTarget().warpSize(Builder), I.getType());
      I.replaceAllUsesWith(Builder.CreateMul(Builder.Insert(I.clone()), Lanes));
      I.eraseFromParent();
    }
}

void addPassIfSound(std::unique_ptr<Pass> Next, function_ref<void(Pass *)> Add) {
  // This one folds a 16-bit arithmetic shift into a 32-bit instruction, which extends the sign too far.
  if (Next->getPassName() == "SI Peephole SDWA")
    return;
  if (Next->getPassName() == "Structurize control flow")
    Add(new KeepValuesFromPhis);
  Add(Next.release());
}

} // namespace ferry
