#include "Memory/Locals.h"

#include "Kernel/Markers.h"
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

bool fitSideBySide(const KernelCode &Code) {
  uint64_t Total = 0;
  for (Function *F : Code.functions())
    for (const AllocaInst *Local : usedLocals(*F))
      Total += bytesOf(*Local);
  return Total <= MaxLocalBytes;
}

/// Places the variables from the largest down. Each takes the first gap between those that are alive at the same time.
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

void gatherLocals(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Local = dyn_cast<AllocaInst>(&I); Local && isa<ConstantInt>(Local->getArraySize()))
      Local->moveBefore(F.getEntryBlock().begin());
}

void checkLocalSize(const KernelCode &Code, Findings &Found) {
  if (fitSideBySide(Code))
    return;
  uint64_t Total = 0;
  for (Function *F : Code.functions()) {
    const std::vector<Place> Places = layOut(*F);
    Total += Places.empty() ? 0 : lastOf(Places).End;
    if (Total <= MaxLocalBytes)
      continue;
    const AllocaInst *Largest = std::ranges::max(Places, {}, [](const Place &P) { return P.End - P.Begin; }).Local;
    Found.report(
        Problem::Limit,
        *find_if(instructions(*F), [&](const Instruction &I) { return is_contained(I.operand_values(), Largest); }),
        {"its local variables take more than " + std::to_string(MaxLocalBytes / 1024) + " KiB"});
    return;
  }
}

void overlayLocals(const KernelCode &Code) {
  if (fitSideBySide(Code))
    return;
  for (Instruction *I : Code.instructions())
    I->setMetadata(LLVMContext::MD_tbaa, nullptr); // One piece of memory now holds several types in turn.
  for (Function *F : Code.functions()) {
    const std::vector<Place> Places = layOut(*F);
    if (Places.size() < 2)
      continue;
    IRBuilder<> Builder(&F->getEntryBlock().front());
    AllocaInst *Frame = Builder.CreateAlloca(ArrayType::get(Builder.getInt8Ty(), lastOf(Places).End));
    for (const auto &[Local, Begin, End] : Places) {
      Frame->setAlignment(std::max(Frame->getAlign(), Local->getAlign()));
      for (Instruction *Lifetime : lifetimeMarkersOf(*Local))
        Lifetime->eraseFromParent();
      Builder.SetInsertPoint(afterPrologue(*F));
      Local->replaceAllUsesWith(Builder.CreateConstInBoundsGEP1_64(Builder.getInt8Ty(), Frame, Begin));
      Local->eraseFromParent();
    }
  }
}

void checkStackDepth(const KernelCode &Code, KernelArguments &Arguments) {
  for (Instruction *I : Code.instructions()) {
    const auto *Call = dyn_cast<CallInst>(I);
    if (!Call || !Code.isHelper(Call->getCalledFunction()))
      continue;
    uint64_t Frame = 0;
    for (const Instruction &Other : Call->getCalledFunction()->getEntryBlock())
      if (const auto *Local = dyn_cast<AllocaInst>(&Other))
        Frame += bytesOf(*Local);

    // The optimiser may inline a few levels into one frame. The runtime leaves room for spilled registers.
    constexpr uint64_t FramesAhead = 2;
    IRBuilder<> Builder(I);
    Value *Used = createMarker(Builder, Marker::StackUsed, Builder.getInt64Ty(), {});
    Value *Limit = createMarker(Builder, Marker::Value, Builder.getInt64Ty(),
                                Builder.getInt32(Arguments.addValue({.kind = abi::ValueKind::stack_limit})));
    Value *Needed = Builder.CreateAdd(Used, Builder.getInt64(FramesAhead * Frame));
    Fault{.Kind = abi::FaultKind::stack, .First = Limit}.createIf(Builder.CreateICmpUGT(Needed, Limit), I);
  }
}

} // namespace ferry
