#include "Device/Tuning.h"

#include "Analysis/Access.h"
#include "Analysis/Markers.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace ferry {

/// The one leaf that a load, a store or an atomic update reaches.
static std::optional<uint32_t> onlyLeafOf(Instruction &I, const Kernel &K) {
  const auto Uses = accessesOf(I);
  SmallVector<const Value *> Origins;
  if (Uses.size() == 1)
    getUnderlyingObjects(*Uses.front().Pointer, Origins, nullptr, /*MaxLookup=*/0);
  if (Origins.size() != 1 || !isMarker(Origins.front(), Marker::Value))
    return std::nullopt;
  const abi::Value &Record = K.Values[constantArgument(Origins.front(), 0)].Record;
  return Record.kind == abi::ValueKind::address ? std::optional(Record.source) : std::nullopt;
}

void separateArrays(const Instance &In) {
  // Each array is a type of its own. Unlike scopes, types keep their meaning among functions that are inlined together.
  LLVMContext &Context = In.body().getContext();
  MDBuilder Builder(Context);
  MDNode *Root = Builder.createTBAARoot("ferry arrays");
  for (Instruction &I : instructions(In.body())) {
    const std::optional<uint32_t> Leaf = onlyLeafOf(I, In.K);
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
