#include "Target/SPIRV/Liveness.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace ferry::spirv {

void findLiveValues(iterator_range<Function::iterator> Blocks, LiveValues &At) {
  for (BasicBlock &Block : Blocks)
    for (Instruction &I : Block) {
      // The search goes back from each use, and ends at the definition.
      SmallSetVector<BasicBlock *, 16> Live;
      Live.insert(&Block);
      for (const Use &U : I.uses()) {
        auto *Phi = dyn_cast<PHINode>(U.getUser());
        Live.insert(Phi ? Phi->getIncomingBlock(U) : cast<Instruction>(U.getUser())->getParent());
      }
      for (size_t Next = 1; Next < Live.size(); ++Next) {
        if (auto *Found = At.find(Live[Next]); Found != At.end())
          Found->second.push_back(&I);
        Live.insert_range(predecessors(Live[Next]));
      }
    }
}

} // namespace ferry::spirv
