#include "Host/CallGraph.h"

#include "Host/Effects.h"

#include "llvm/ADT/StableHashing.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace ferry {

static constexpr int64_t NoSlot = -1;

/// The node for calls through pointers. The more it tells apart, the fewer gates open needlessly.
static uint32_t indirectNode(const FunctionType &Signature, int64_t Slot, bool CannotThrow) {
  stable_hash Hash = stable_hash_combine(Slot, CannotThrow);
  for (const Type *Part : Signature.subtypes())
    Hash = stable_hash_combine(Hash, Part->getTypeID(), Part->getScalarSizeInBits());
  return Hash;
}

/// A call that looks virtual could also go through a struct of function pointers, unless its metadata says otherwise.
static void addIndirectNodes(const CallBase &Call, const Value &Target, SmallSetVector<uint32_t, 4> &Found) {
  const auto *Entry = dyn_cast<LoadInst>(&Target);
  int64_t Offset = 0;
  const auto *Table = Entry ? dyn_cast<LoadInst>(GetPointerBaseWithConstantOffset(Entry->getPointerOperand(), Offset,
                                                                                  Call.getDataLayout()))
                            : nullptr;
  const MDNode *Tag = Table ? Table->getMetadata(LLVMContext::MD_tbaa) : nullptr;
  const auto *Signature = cast<FunctionType>(Call.getFunctionType());
  if (Table && (!Tag || Tag->isTBAAVtableAccess()))
    Found.insert(indirectNode(*Signature, Offset / static_cast<int64_t>(sizeof(void *)), Call.doesNotThrow()));
  if (!Tag || !Tag->isTBAAVtableAccess())
    Found.insert(indirectNode(*Signature, NoSlot, Call.doesNotThrow()));
}

uint32_t HostCallGraph::nodeOf(const GlobalValue &F) const {
  return xxh3_64bits(F.getName()) + (F.hasLocalLinkage() ? FirstNode : 0);
}

void HostCallGraph::describe(Function &F) {
  Calls &Own = Nodes[&F];
  for (Instruction &I : instructions(F)) {
    if (!isa<CallBase>(I) && (Own.NeedsGuards || !I.mayReadOrWriteMemory()))
      continue;
    const Effect Needs = effectOf(I);
    Own.NeedsGuards |= !Needs.isEmpty();
    const auto *Call = dyn_cast<CallBase>(&I);
    if (Needs.IsLaunch)
      Launchers.insert(&F);
    else if (Needs.IsFerrys && Call->getCalledOperand()->getName() == StageFunction)
      Stagers.insert(&F);
    else if (Needs.Callee && Own.Near.insert(Needs.Callee))
      Callers[Needs.Callee].push_back(&F);
    else if (const auto *Named = Needs.LooksUp ? dyn_cast<GlobalValue>(Call->getCalledOperand()) : nullptr)
      Own.Far.insert(nodeOf(*Named));
    else if (Needs.LooksUp)
      addIndirectNodes(*Call, *Call->getCalledOperand(), Own.Far);
    if (Needs.LooksUp || Needs.Callback)
      Uncertain.insert(&F);
  }
}

void HostCallGraph::addCallers(Functions &Some) const {
  for (size_t Next = 0; Next < Some.size(); ++Next) // NOLINT(modernize-loop-convert): the set grows.
    for (Function *Caller : Callers.lookup(Some[Next]))
      if (canBeCopied(*Caller))
        Some.insert(Caller);
}

/// Adds an edge from each kind of call through a pointer that could come to the function.
void HostCallGraph::addWaysToCall(const GlobalValue &Callee, const Function &Definition) {
  constexpr int64_t BeforeFirstSlot = 2; // The offset to the whole object, and its type.
  SmallSetVector<int64_t, 2> Slots;
  for (const Use &U : Callee.uses()) {
    const auto *Call = dyn_cast<CallBase>(U.getUser());
    if (Call && Call->isCallee(&U))
      continue;
    // Each part of a virtual table is an array in a struct. Offsets of virtual bases may come first.
    const auto *Part = dyn_cast<ConstantArray>(U.getUser());
    const bool IsVirtual =
        Part && any_of(Part->users(), [](const User *Table) {
          return any_of(Table->users(), [](const User *Global) { return Global->getName().starts_with("_ZTV"); });
        });
    if (!IsVirtual) {
      Slots.insert(NoSlot);
      continue;
    }
    const auto *Type =
        find_if(Part->operands(), [](const Value *Entry) { return Entry->getName().starts_with("_ZTI"); });
    Slots.insert(U.getOperandNo() - (Type != Part->op_end() ? Type->getOperandNo() + 1 : BeforeFirstSlot));
  }
  for (const int64_t Slot : Slots)
    for (const bool CannotThrow : {false, true})
      if (!CannotThrow || Definition.doesNotThrow())
        Edges.push_back(
            {.caller = indirectNode(*Definition.getFunctionType(), Slot, CannotThrow), .callee = nodeOf(Callee)});
}

HostCallGraph::HostCallGraph(Module &M) {
  for (const Function &F : M)
    if (!F.isDeclaration())
      FirstNode = stable_hash_combine(FirstNode, xxh3_64bits(F.getName()), F.size());
  for (Function &F : M)
    if (!F.isDeclaration())
      describe(F);
  Launchers.remove_if([](const Function *F) { return !canBeCopied(*F); });
  addCallers(Launchers);
  addCallers(Stagers);
  Uncertain.insert_range(Launchers);
  Uncertain.insert_range(Stagers);
  addCallers(Uncertain);

  const auto AddName = [&](const GlobalValue &Name, Function &F) {
    if (!Uncertain.contains(&F) && !F.isDeclaration())
      return;
    addWaysToCall(Name, F);
    if (!F.isDeclaration())
      Edges.push_back(
          {.caller = nodeOf(Name),
           .callee = Launchers.contains(&F) || Stagers.contains(&F) ? abi::launch_node : FirstNode + gateOf(F)});
  };
  for (Function &F : M)
    if (!F.isIntrinsic() && (!F.hasLocalLinkage() || F.hasAddressTaken()))
      AddName(F, F);
  for (GlobalAlias &Alias : M.aliases())
    if (auto *F = dyn_cast<Function>(Alias.getAliasee()))
      AddName(Alias, *F);
  for (Function *F : Uncertain) {
    for (const uint32_t Callee : Nodes[F].Far)
      Edges.push_back({.caller = FirstNode + gateOf(*F), .callee = Callee});
    for (Function *Callee : Nodes[F].Near)
      if (Uncertain.contains(Callee))
        Edges.push_back({.caller = FirstNode + gateOf(*F), .callee = FirstNode + gateOf(*Callee)});
  }
}

} // namespace ferry
