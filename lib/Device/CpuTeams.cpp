#include "Device/CpuTeams.h"

#include "Analysis/Markers.h"
#include "Device/Grid.h"

#include "ferry/abi/kernel.hpp"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <numeric>

using namespace llvm;

namespace ferry {

static uint64_t memberCount(const Instance &In) {
  return std::reduce(In.K.Plan.team.begin(), In.K.Plan.team.end(), uint64_t{1}, std::multiplies());
}

static Value *begin(const Instance &In, IRBuilderBase &Builder) {
  Value *Null = ConstantPointerNull::get(Builder.getPtrTy());
  Value *Id = Builder.CreateIntrinsic(Intrinsic::coro_id, {Builder.getInt32(abi::frame_alignment), Null, Null, Null});
  Value *Size = Builder.CreateIntrinsic(Intrinsic::coro_size, {Builder.getInt64Ty()}, {});
  Size = Builder.CreateAnd(Builder.CreateAdd(Size, Builder.getInt64(abi::frame_alignment - 1)), -abi::frame_alignment);
  Value *Frames = Builder.CreateCall(FunctionType::get(Builder.getPtrTy(), Builder.getInt64Ty(), false),
                                     Instance::readTask(Builder, offsetof(abi::CpuTask, frames), Builder.getPtrTy()),
                                     Builder.CreateMul(Size, Builder.getInt64(memberCount(In))));
  Value *Frame = Builder.CreatePtrAdd(Frames, Builder.CreateMul(Size, Instance::read(Builder, ContextField::Member)));
  return Builder.CreateIntrinsic(Intrinsic::coro_begin, {Id, Frame});
}

void makeCoroutine(const Instance &In) {
  Function &Body = In.body();
  Body.removeFnAttr(Attribute::AlwaysInline);
  Body.setPresplitCoroutine();
  const auto Stops = to_vector(make_pointer_range(make_filter_range(
      instructions(Body), [](const Instruction &I) { return isa<ReturnInst>(I) || isMarker(&I, Marker::Barrier); })));

  IRBuilder<> Builder(&Body.getEntryBlock(), Body.getEntryBlock().begin());
  Value *Handle = begin(In, Builder);
  Value *NoToken = ConstantTokenNone::get(Body.getContext());
  BasicBlock *Yield = BasicBlock::Create(Body.getContext(), "", &Body);
  Builder.SetInsertPoint(Yield);
  Builder.CreateIntrinsic(Intrinsic::coro_end, {Handle, Builder.getFalse(), NoToken});
  Builder.CreateRet(Handle);

  const auto Suspend = [&](BasicBlock *At, BasicBlock *Resumed) {
    Builder.SetInsertPoint(At);
    SwitchInst *Outcome = Builder.CreateSwitch(
        Builder.CreateIntrinsic(Intrinsic::coro_suspend, {NoToken, Builder.getInt1(!Resumed)}), Yield);
    if (Resumed)
      Outcome->addCase(Builder.getInt8(0), Resumed);
  };
  BasicBlock *Final = BasicBlock::Create(Body.getContext(), "", &Body);
  Suspend(Final, nullptr);
  for (Instruction *Stop : Stops) {
    BasicBlock *Before = Stop->getParent();
    if (isa<ReturnInst>(Stop)) {
      ReplaceInstWithInst(Stop, BranchInst::Create(Final));
      continue;
    }
    BasicBlock *After = SplitBlock(Before, Stop->getIterator());
    Stop->eraseFromParent();
    Before->getTerminator()->eraseFromParent();
    Suspend(Before, After);
  }
}

void runTeam(const Instance &In, CallInst &Call, ArrayRef<Value *> First) {
  Value *Context = In.thread().getArg(0);
  IRBuilder<> Builder(&*In.thread().getEntryBlock().begin());
  const uint64_t Members = memberCount(In);
  Value *Handles = Builder.CreateAlloca(ArrayType::get(Builder.getPtrTy(), Members));

  // Wraps `Work` in a loop over the members, and returns the place of the current one's handle.
  const auto ForEachMember = [&](Instruction &Work) {
    Value *Member = repeat(Work, Builder.getInt64(0), Builder.getInt64(Members), Builder.getInt64(1));
    Builder.SetInsertPoint(&Work);
    Builder.CreateStore(Member, Instance::fieldAddress(Builder, Context, ContextField::Member));
    Value *Rest = Member;
    for (unsigned Dimension = First.size(); Dimension-- > 0;) {
      Value *Size = Builder.getInt64(In.K.Plan.team[Dimension]);
      Builder.CreateStore(Builder.CreateAdd(First[Dimension], Builder.CreateURem(Rest, Size)),
                          Instance::fieldAddress(Builder, Context, ContextField::FirstIndex, Dimension));
      Rest = Builder.CreateUDiv(Rest, Size);
    }
    return Builder.CreateGEP(Builder.getPtrTy(), Handles, Member);
  };

  // Every member meets the same barriers, so all have finished once the first has.
  BasicBlock *Test = SplitBlock(Call.getParent(), std::next(Call.getIterator()));
  BasicBlock *Done = SplitBlock(Test, Test->begin());
  BasicBlock *Round = BasicBlock::Create(Call.getContext(), "", Call.getFunction());
  Test->getTerminator()->eraseFromParent();
  Builder.SetInsertPoint(Test);
  Builder.CreateCondBr(Builder.CreateIntrinsic(Intrinsic::coro_done, {Builder.CreateLoad(Builder.getPtrTy(), Handles)}),
                       Done, Round);
  Builder.SetInsertPoint(Round);
  CallInst *Resume = Builder.CreateIntrinsic(Intrinsic::coro_resume, {Handles});
  Builder.CreateBr(Test);

  Value *Resumed = ForEachMember(*Resume);
  Resume->setArgOperand(0, Builder.CreateLoad(Builder.getPtrTy(), Resumed));
  Value *Started = ForEachMember(Call);
  IRBuilder<>(Call.getNextNode()).CreateStore(&Call, Started);
}

} // namespace ferry
