#include "Memory/Locals.h"

#include "Memory/Offsets.h"

#include "llvm/Analysis/StackLifetime.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace ferry {
namespace {

struct Place {
  AllocaInst *Local;
  uint64_t Begin, End;
};

SmallVector<AllocaInst *> usedLocals(Function &F) {
  SmallVector<AllocaInst *> Locals;
  for (Instruction &I : instructions(F))
    if (isa<AllocaInst>(I) && !I.use_empty())
      Locals.push_back(cast<AllocaInst>(&I));
  return Locals;
}

bool fitSideBySide(const Kernel &K) {
  uint64_t Total = 0;
  for (Function *F : K.functions())
    for (const AllocaInst *Local : usedLocals(*F))
      Total += bytesOf(*Local);
  return Total <= MaxLocalBytes;
}

/// From the largest down, each variable takes the first gap among those that it is alive with.
std::vector<Place> layOut(Function &F) {
  SmallVector<AllocaInst *> Locals = usedLocals(F);
  sort(Locals, [](const AllocaInst *A, const AllocaInst *B) { return bytesOf(*A) > bytesOf(*B); });
  StackLifetime Lives(F, Locals, StackLifetime::LivenessType::May);
  Lives.run();

  std::vector<Place> Places; // In the order of their offsets.
  for (AllocaInst *Local : Locals) {
    uint64_t Begin = 0;
    for (const Place &Other : Places)
      if (Other.Begin < Begin + bytesOf(*Local) && Lives.getLiveRange(Local).overlaps(Lives.getLiveRange(Other.Local)))
        Begin = std::max(Begin, alignTo(Other.End, Local->getAlign()));
    Places.insert(std::ranges::upper_bound(Places, Begin, {}, &Place::Begin), {Local, Begin, Begin + bytesOf(*Local)});
  }
  return Places;
}

const Place &lastOf(ArrayRef<Place> Places) { return *std::ranges::max_element(Places, {}, &Place::End); }

} // namespace

void checkLocalSize(Kernel &K) {
  if (fitSideBySide(K))
    return;
  uint64_t Total = 0;
  for (Function *F : K.functions()) {
    const std::vector<Place> Places = layOut(*F);
    Total += Places.empty() ? 0 : lastOf(Places).End;
    if (Total <= MaxLocalBytes)
      continue;
    const AllocaInst *Largest = std::ranges::max(Places, {}, [](const Place &P) { return P.End - P.Begin; }).Local;
    K.report(
        Problem::Limit,
        *find_if(instructions(*F), [&](const Instruction &I) { return is_contained(I.operand_values(), Largest); }),
        {"its local variables take more than " + std::to_string(MaxLocalBytes / 1024) + " KiB"});
    return;
  }
}

void overlayLocals(Kernel &K) {
  if (fitSideBySide(K))
    return;
  for (Instruction *I : K.instructions())
    I->setMetadata(LLVMContext::MD_tbaa, nullptr); // One piece of memory now holds several types in turn.
  for (Function *F : K.functions()) {
    const std::vector<Place> Places = layOut(*F);
    if (Places.size() < 2)
      continue;
    IRBuilder<> Builder(&F->getEntryBlock().front());
    AllocaInst *Frame = Builder.CreateAlloca(ArrayType::get(Builder.getInt8Ty(), lastOf(Places).End));
    for (const auto &[Local, Begin, End] : Places) {
      Frame->setAlignment(std::max(Frame->getAlign(), Local->getAlign()));
      for (Instruction *Marker : lifetimeMarkersOf(*Local))
        Marker->eraseFromParent();
      Builder.SetInsertPoint(afterPrologue(*F));
      Local->replaceAllUsesWith(Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Frame, Begin));
      Local->eraseFromParent();
    }
  }
}

} // namespace ferry
