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

void separateLeaves(const Instance &In) {
  LLVMContext &Context = In.body().getContext();
  MDBuilder Builder(Context);
  MDNode *Domain = Builder.createAnonymousAliasScopeDomain("leaves");
  MapVector<uint32_t, Metadata *> WrittenScopes;
  for (const auto &[Number, Leaf] : enumerate(In.K.Plan.leaves))
    if (Leaf.written)
      WrittenScopes[Number] = Builder.createAnonymousAliasScope(Domain);

  for (Instruction &I : instructions(In.body())) {
    const std::optional<uint32_t> Leaf = onlyLeafOf(I, In.K);
    if (!Leaf)
      continue;
    SmallVector<Metadata *> Others;
    for (const auto &[Number, Scope] : WrittenScopes)
      if (Number != *Leaf)
        Others.push_back(Scope);
    I.setMetadata(LLVMContext::MD_noalias, MDNode::get(Context, Others));
    if (Metadata *Own = WrittenScopes.lookup(*Leaf))
      I.setMetadata(LLVMContext::MD_alias_scope, MDNode::get(Context, Own));
    else if (isa<LoadInst>(I) && !I.isAtomic())
      I.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
  }
}

} // namespace ferry
