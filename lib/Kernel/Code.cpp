#include "Kernel/Code.h"

#include "Kernel/Markers.h"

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

unsigned KernelCode::keptWords() const {
  unsigned Words = 0;
  for (const Instruction *I : instructions())
    if (isMarker(I, Marker::Keep) || isMarker(I, Marker::Kept))
      Words = std::max<unsigned>(Words, constantArgument(I, 0) + 1);
  return Words;
}

} // namespace ferry
