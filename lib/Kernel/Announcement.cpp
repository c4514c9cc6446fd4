#include "Kernel/Announcement.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace ferry {

void Announcement::setKind(abi::AccessKind Kind, uint32_t Operation) const {
  Call->setArgOperand(
      1, ConstantInt::get(Call->getArgOperand(1)->getType(), (256 * Operation) + static_cast<uint32_t>(Kind)));
}

std::optional<Announcement> Announcement::of(Instruction &I, const KernelArguments &Arguments) {
  Instruction *Before = I.getPrevNode();
  if (isa<CallInst>(I) || !Before || !isMarker(Before, Marker::Access))
    return std::nullopt;
  const Announcement Found{cast<CallInst>(Before)};
  return Arguments.onlyLeafOf(I) == Found.leaf() && isa<Constant>(Found.happens()) ? std::optional(Found)
                                                                                   : std::nullopt;
}

SmallVector<Announcement> announcementsIn(Function &F) {
  SmallVector<Announcement> All;
  for (Instruction &I : instructions(F))
    if (isMarker(&I, Marker::Access))
      All.push_back({cast<CallInst>(&I)});
  return All;
}

} // namespace ferry
