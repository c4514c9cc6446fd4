#include "Target/BlockFaults.h"

#include "Target/Building.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace ferry {

std::optional<BarriersAndExits> findBarriersAndExits(Function &Entry, StringRef Barrier, StringRef Exit) {
  assert(Entry.hasKernelCallingConv() && "the search starts at an entry");
  BarriersAndExits Found;
  SmallSetVector<Function *, 4> Visited;
  Visited.insert(&Entry);
  for (size_t Next = 0; Next < Visited.size(); ++Next)
    for (Instruction &I : instructions(*Visited[Next])) {
      const auto *Call = dyn_cast<CallInst>(&I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee)
        continue;
      if (isCallOf(I, Barrier))
        Found.Barriers.push_back(&I);
      else if (isCallOf(I, Exit))
        Found.Exits.push_back(&I);
      else if (!Callee->isDeclaration())
        Visited.insert(Callee);
    }
  return Found.Barriers.empty() || Found.Exits.empty() ? std::nullopt : std::optional(std::move(Found));
}

void exitIf(Value *Condition, Instruction &Before) {
  IRBuilder<> Builder(SplitBlockAndInsertIfThen(Condition, Before.getIterator(), /*Unreachable=*/true));
  targetOf(*Before.getModule()).abandonThread(Builder, /*Task=*/nullptr);
}

} // namespace ferry
