#include "Kernel/Assumptions.h"

#include "Kernel/Checks.h"
#include "Kernel/Markers.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace ferry {

std::vector<ArrayFacts> ownArrays(const KernelArguments &Arguments) {
  std::vector<ArrayFacts> Arrays;
  for (const auto &[Number, Leaf] : enumerate(Arguments.Leaves))
    Arrays.push_back({.Number = static_cast<uint32_t>(Number), .IsWritten = Leaf.written});
  return Arrays;
}

void removeSettledCode(Function &F, const KernelArguments &Arguments) {
  for (Value *V : SmallVector<WeakVH>(make_pointer_range(instructions(F))))
    if (const abi::Value *Read = V ? Arguments.valueReadBy(V) : nullptr;
        Read && Read->kind == abi::ValueKind::inspection_step)
      replaceAndRecursivelySimplify(cast<Instruction>(V), Constant::getNullValue(V->getType()));
  removeChecks(F, [](const BranchInst &Check, uint64_t) { return Check.hasMetadata(HoistedMetadata); });
}

void separateArrays(Function &F, const KernelArguments &Arguments, ArrayRef<ArrayFacts> Arrays) {
  // Each array gets a type of its own in LLVM's type-based alias analysis. Alias scopes would not do: the inliner
  // renames them, and the parts of a fused entry must agree.
  LLVMContext &Context = F.getContext();
  MDBuilder Builder(Context);
  MDNode *Root = Builder.createTBAARoot("ferry arrays");
  for (Instruction &I : instructions(F)) {
    const std::optional<uint32_t> Leaf = Arguments.onlyLeafOf(I);
    if (!Leaf)
      continue;
    const ArrayFacts &Array = Arrays[*Leaf];
    MDNode *Own = Builder.createTBAAScalarTypeNode("array " + std::to_string(Array.Number), Root);
    I.setMetadata(LLVMContext::MD_tbaa, Builder.createTBAAStructTagNode(Own, Own, 0));
    if (!Array.IsWritten && isa<LoadInst>(I) && !I.isAtomic())
      I.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
  }
}

} // namespace ferry
