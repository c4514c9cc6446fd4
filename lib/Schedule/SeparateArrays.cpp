#include "Schedule/SeparateArrays.h"

#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace ferry {

void separateArrays(const Instance &In) {
  // Each array gets a type of its own in LLVM's type-based alias analysis. Alias scopes would not do: the inliner
  // renames them, and the parts of a fused entry must agree.
  LLVMContext &Context = In.body().getContext();
  MDBuilder Builder(Context);
  MDNode *Root = Builder.createTBAARoot("ferry arrays");
  for (Instruction &I : instructions(In.body())) {
    const std::optional<uint32_t> Leaf = In.K.Arguments.onlyLeafOf(I);
    if (!Leaf)
      continue;
    const ArrayFacts &Array = In.Arrays[*Leaf];
    MDNode *Own = Builder.createTBAAScalarTypeNode("array " + std::to_string(Array.Number), Root);
    I.setMetadata(LLVMContext::MD_tbaa, Builder.createTBAAStructTagNode(Own, Own, 0));
    if (!Array.IsWritten && isa<LoadInst>(I) && !I.isAtomic())
      I.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
  }
}

} // namespace ferry
