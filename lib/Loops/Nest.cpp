#include "Loops/Nest.h"

#include "Kernel/Access.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace ferry {

static std::pair<Memory, uint32_t> memoryOf(const Value *Origin, const KernelArguments &Arguments) {
  if (const abi::Value *Record = Arguments.valueReadBy(Origin); Record && Record->kind == abi::ValueKind::address)
    return {Arguments.Leaves[Record->source].written ? Memory::Written : Memory::Fixed, Record->source};
  if (const abi::Value *Record = Arguments.valueReadBy(Origin); Record && Record->kind == abi::ValueKind::row_fact)
    return {Memory::Fixed, abi::none};
  if (const auto *Global = dyn_cast<GlobalVariable>(Origin);
      isMarker(Origin, Marker::InBlock) || (Global && Global->isConstant()))
    return {Memory::Fixed, abi::none};
  if (isa<AllocaInst>(Origin))
    return {Memory::Local, abi::none};
  return {isa<Argument>(Origin) ? Memory::Reduction : Memory::Unknown, abi::none};
}

static Touch describeTouch(Instruction &I, Value *Pointer, bool Writes, uint64_t Size,
                           const KernelArguments &Arguments) {
  SmallVector<const Value *> Origins;
  getUnderlyingObjects(Pointer, Origins, nullptr, /*MaxLookup=*/0);
  auto [Where, Leaf] = memoryOf(Origins.front(), Arguments);
  for (const Value *Origin : drop_begin(Origins))
    if (const auto Other = memoryOf(Origin, Arguments); Other != std::pair(Where, Leaf)) {
      Where = Where == Memory::Fixed && Other.first == Where ? Where : Memory::Unknown;
      Leaf = abi::none;
    }
  return {.I = &I, .Pointer = Pointer, .Where = Where, .Leaf = Leaf, .Writes = Writes, .Size = Size};
}

Nest::Nest(Kernel &K, Function &Body) : K(K), Body(Body), Flow(Body), Offsets(K.Arguments) {
  for (Instruction &I : instructions(Body)) {
    if (Flow.isDoomed(I.getParent()) || !I.mayReadOrWriteMemory() || isa<LifetimeIntrinsic, NoAliasScopeDeclInst>(I))
      continue;
    const auto Uses = accessesOf(I);
    for (const Access &Use : Uses)
      Touches.push_back(describeTouch(I, *Use.Pointer, Use.Writes, Use.constantSize().value_or(0), K.Arguments));
    if (isa<FenceInst>(I))
      Touches.push_back({.I = &I, .Where = Memory::Unknown, .Leaf = abi::none, .Writes = true});
    // What is left are functions of <cmath>, some of which store a second result.
    if (auto *Call = dyn_cast<CallInst>(&I); Call && Uses.empty())
      for (Value *Operand : Call->args())
        if (Operand->getType()->isPointerTy())
          Touches.push_back(describeTouch(I, Operand, /*Writes=*/true, 0, K.Arguments));
  }
}

Blocks Nest::leadingTo(ArrayRef<CountedLoop> Loops) {
  Blocks Head;
  for (const CountedLoop &Counted : Loops)
    Head.insert_range(inverse_depth_first(Counted.L->getLoopLatch()));
  return Head;
}

SmallVector<BasicBlock *> Nest::entriesOfTail(const Blocks &Head) const {
  SmallVector<BasicBlock *> Entries;
  for (BasicBlock &Block : Body)
    if (!Head.contains(&Block) && !Flow.isDoomed(&Block) &&
        any_of(predecessors(&Block), [&](BasicBlock *From) { return Head.contains(From); }))
      Entries.push_back(&Block);
  return Entries;
}

bool Nest::mayPrecede(const Instruction &First, const Instruction &Second, const Loop *Within) {
  if (First.getParent() == Second.getParent() && First.comesBefore(&Second))
    return true;
  df_iterator_default_set<const BasicBlock *> Seen;
  if (Within)
    Seen.insert(Within->getHeader());
  return any_of(successors(First.getParent()),
                [&](const BasicBlock *Next) { return is_contained(depth_first_ext(Next, Seen), Second.getParent()); });
}

unsigned instructionsIn(const Loop &L) {
  unsigned Count = 0;
  for (const BasicBlock *Block : L.blocks())
    Count += Block->size();
  return Count;
}

void eraseDeadCode(Function &F) {
  EliminateUnreachableBlocks(F, nullptr, /*KeepOneInputPHIs=*/true);
  SmallVector<WeakTrackingVH> Unused;
  for (Instruction &I : instructions(F))
    if (!isa<PHINode>(I))
      Unused.emplace_back(&I);
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Unused);
}

} // namespace ferry
