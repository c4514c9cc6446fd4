#include "Target/Target.h"

#include "llvm/IR/Module.h"

#include <array>

using namespace llvm;

namespace ferry {

ArrayRef<const Target *> allTargets() {
  static const std::array All = {&nvptxTarget(), &amdgcnTarget(), &spirvTarget(), &cpuTarget()};
  return All;
}

const Target &targetOf(const Module &M) {
  for (const Target *Candidate : allTargets())
    if (Triple(Candidate->traits().Triple).getArch() == M.getTargetTriple().getArch() && !Candidate->traits().isHost())
      return *Candidate;
  assert(!M.getTargetTriple().isGPU() && "the module is for a GPU that has no target");
  return cpuTarget();
}

std::optional<Architecture> Architecture::parse(StringRef Name) {
  for (const Target *Candidate : allTargets())
    if (Candidate->hasArchitecture(Name))
      return Architecture{.TheTarget = Candidate, .Name = Name.str()};
  return std::nullopt;
}

std::vector<Architecture> Architecture::defaults() { return {{&nvptxTarget(), "sm_75"}, {&cpuTarget(), "cpu"}}; }

Triple Target::triple(const HostMachine &Host) const { return Traits.isHost() ? Host.Triple : Triple(Traits.Triple); }

Value *LaneRange::mask(IRBuilderBase &Builder, unsigned Lanes) const {
  Type *Mask = Builder.getIntNTy(Lanes);
  Value *Others = Builder.CreateZExt(Builder.CreateSub(Builder.getInt32(Lanes), Count), Mask);
  return Builder.CreateShl(Builder.CreateLShr(Constant::getAllOnesValue(Mask), Others),
                           Builder.CreateZExt(First, Mask));
}

Value *Target::exchange(IRBuilderBase &Builder, Value *Task, Value *Word, Value *Distance, LaneRange /*Among*/) const {
  Value *Lane = Builder.CreateURem(gridPosition(Builder, Task, 0).Thread, warpSize(Builder));
  return shuffle(Builder, Task, Word, Builder.CreateXor(Lane, Distance));
}

Value *Target::ballot(IRBuilderBase &Builder, Value *Task, Value *Vote) const {
  constexpr unsigned Lanes = 32;
  Value *Lane = Builder.CreateAnd(laneInWarp(Builder, Task), Lanes - 1);
  Value *Votes = Builder.CreateShl(Builder.CreateZExt(Vote, Builder.getInt32Ty()), Lane);
  for (unsigned Distance = 1; Distance < Lanes; Distance *= 2)
    Votes = Builder.CreateOr(Votes, shuffle(Builder, Task, Votes, Builder.CreateXor(Lane, Distance)));
  return Votes;
}

Value *Target::peers(IRBuilderBase &Builder, Value *Task, Value *Word) const {
  Value *Peers = Builder.getInt32(UINT32_MAX);
  for (unsigned Bit = 0; Bit < CHAR_BIT; ++Bit) {
    Value *IsSet = Builder.CreateIsNotNull(Builder.CreateAnd(Word, 1U << Bit));
    Value *Votes = ballot(Builder, Task, IsSet);
    Peers = Builder.CreateAnd(Peers, Builder.CreateSelect(IsSet, Votes, Builder.CreateNot(Votes)));
  }
  return Peers;
}

Value *Target::laneInWarp(IRBuilderBase &Builder, Value *Task) const {
  return Builder.CreateURem(
      Builder.CreateTrunc(gridFact(Builder, Task, detail::GridFact::thread), Builder.getInt32Ty()), warpSize(Builder));
}

Value *Target::gridFact(IRBuilderBase &Builder, Value *Task, detail::GridFact Which, unsigned Axes) const {
  using enum detail::GridFact;
  if (Which == lanes)
    return Builder.CreateZExt(warpSize(Builder), Builder.getInt64Ty());

  const bool OfBlocks = Which == block || Which == blocks;
  Value *Number = Builder.getInt32(0);
  Value *Count = Builder.getInt32(1);
  for (unsigned Axis = 0; Axis < Axes; ++Axis) {
    const GridPosition Place = gridPosition(Builder, Task, Axis);
    Number = Builder.CreateAdd(Number, Builder.CreateMul(Count, OfBlocks ? Place.Block : Place.Thread));
    Count = Builder.CreateMul(Count, OfBlocks ? Place.GridSize : Place.BlockSize);
  }
  return Builder.CreateZExt(Which == thread || Which == block ? Number : Count, Builder.getInt64Ty());
}

} // namespace ferry
