#include "Kernel/Code.h"

#include "Kernel/Markers.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace ferry {

std::vector<Function *> KernelCode::functions() const {
  std::vector<Function *> All = {Thread, Body};
  append_range(All, Helpers);
  return All;
}

std::vector<Instruction *> KernelCode::instructions() const {
  std::vector<Instruction *> All;
  for (Function *F : functions())
    append_range(All, make_pointer_range(llvm::instructions(*F)));
  return All;
}

KernelCode KernelCode::clone() const {
  std::vector<Function *> Copies;
  for (Function *F : functions()) {
    ValueToValueMapTy Map;
    Copies.push_back(CloneFunction(F, Map));
  }
  for (const auto &[F, Copy] : zip(functions(), Copies))
    F->replaceUsesWithIf(Copy, [&](const Use &U) {
      const auto *Call = dyn_cast<CallInst>(U.getUser());
      return Call && is_contained(Copies, Call->getFunction());
    });
  return {.Thread = Copies[0], .Body = Copies[1], .Helpers = {Copies.begin() + 2, Copies.end()}};
}

unsigned KernelCode::keptWords() const {
  unsigned Words = 0;
  for (const Instruction *I : instructions())
    if (isMarker(I, Marker::Keep) || isMarker(I, Marker::Kept))
      Words = std::max<unsigned>(Words, constantArgument(I, 0) + 1);
  return Words;
}

void emptyBody(Function &F) {
  ReturnInst::Create(F.getContext(), BasicBlock::Create(F.getContext(), "", &F, &F.front()));
  EliminateUnreachableBlocks(F);
}

} // namespace ferry
