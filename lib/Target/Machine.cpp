#include "Target/Machine.h"

#include "ferry/abi/kernel.hpp"
#include "ferry/abi/manifest.hpp"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

#include <array>

using namespace llvm;

namespace ferry {

using abi::Family;

/// By name, which spares this file the targets' huge headers.
static Value *callIntrinsic(IRBuilderBase &Builder, const Twine &Name, ArrayRef<Value *> Arguments = {}) {
  return Builder.CreateIntrinsic(Intrinsic::lookupIntrinsicID(("llvm." + Name).str()), {}, Arguments);
}

static GridPosition nvidiaPosition(IRBuilderBase &Builder, unsigned Axis) {
  const auto Read = [&](StringRef Register) {
    return callIntrinsic(Builder, "nvvm.read.ptx.sreg." + Register + "." + Twine("xyz"[Axis]));
  };
  return {.Thread = Read("tid"), .BlockSize = Read("ntid"), .Block = Read("ctaid"), .GridSize = Read("nctaid")};
}

static GridPosition amdPosition(IRBuilderBase &Builder, unsigned Axis) {
  const auto Read = [&](StringRef Register) {
    return callIntrinsic(Builder, "amdgcn." + Register + ".id." + Twine("xyz"[Axis]));
  };
  // In HSA's dispatch packet: three 16-bit block sizes at byte 4, and three 32-bit counts of threads at byte 12.
  Value *Packet = callIntrinsic(Builder, "amdgcn.dispatch.ptr");
  const auto Field = [&](unsigned Offset, unsigned Bytes) {
    Value *Address = Builder.CreateInBoundsPtrAdd(Packet, Builder.getInt64(Offset + (Axis * Bytes)));
    return Builder.CreateZExt(Builder.CreateLoad(Builder.getIntNTy(8 * Bytes), Address), Builder.getInt32Ty());
  };
  Value *BlockSize = Field(4, 2);
  return {.Thread = Read("workitem"),
          .BlockSize = BlockSize,
          .Block = Read("workgroup"),
          .GridSize = Builder.CreateUDiv(Field(12, 4), BlockSize)};
}

GridPosition gridPosition(IRBuilderBase &Builder, Family Family, unsigned Axis) {
  return Family == Family::cuda ? nvidiaPosition(Builder, Axis) : amdPosition(Builder, Axis);
}

Value *gridFact(IRBuilderBase &Builder, Family Family, detail::GridFact Which, Value *Task) {
  using enum detail::GridFact;
  Type *Wide = Builder.getInt64Ty();
  const bool OfBlocks = Which == block || Which == blocks;
  if (Family == Family::cpu && OfBlocks)
    return Builder.CreateLoad(
        Wide, Builder.CreateInBoundsPtrAdd(Task, Builder.getInt64(Which == block ? offsetof(abi::CpuTask, number)
                                                                                 : offsetof(abi::CpuTask, count))));
  if (Family == Family::cpu)
    return Builder.getInt64(Which == thread ? 0 : 1);
  if (Which == lanes)
    return Builder.CreateZExt(
        Family == Family::cuda ? Builder.getInt32(32) : callIntrinsic(Builder, "amdgcn.wavefrontsize"), Wide);

  Value *Number = Builder.getInt32(0);
  Value *Count = Builder.getInt32(1);
  for (unsigned Axis = 0; Axis < abi::max_rank; ++Axis) {
    const GridPosition Place = gridPosition(Builder, Family, Axis);
    Number = Builder.CreateAdd(Number, Builder.CreateMul(Count, OfBlocks ? Place.Block : Place.Thread));
    Count = Builder.CreateMul(Count, OfBlocks ? Place.GridSize : Place.BlockSize);
  }
  return Builder.CreateZExt(Which == thread || Which == block ? Number : Count, Wide);
}

Intrinsic::ID barrierIntrinsic(Family Family) {
  return Intrinsic::lookupIntrinsicID(Family == Family::cuda ? "llvm.nvvm.barrier.cta.sync.aligned.all"
                                                             : "llvm.amdgcn.s.barrier");
}

Intrinsic::ID exitIntrinsic(Family Family) {
  return Intrinsic::lookupIntrinsicID(Family == Family::cuda ? "llvm.nvvm.exit" : "llvm.amdgcn.endpgm");
}

Value *countingBarrier(IRBuilderBase &Builder) {
  return callIntrinsic(Builder, "nvvm.barrier.cta.red.popc.aligned.all", {Builder.getInt32(0), Builder.getTrue()});
}

void blockBarrier(IRBuilderBase &Builder, Family Family) {
  if (Family == Family::cuda) {
    Builder.CreateIntrinsic(barrierIntrinsic(Family), {}, Builder.getInt32(0));
  } else if (Family == Family::amd) {
    const SyncScope::ID Block = Builder.getContext().getOrInsertSyncScopeID("workgroup");
    Builder.CreateFence(AtomicOrdering::Release, Block);
    Builder.CreateIntrinsic(barrierIntrinsic(Family), {});
    Builder.CreateFence(AtomicOrdering::Acquire, Block);
  }
}

Value *warpShuffle(IRBuilderBase &Builder, Family Family, Value *Word, Value *Lane) {
  if (Family == Family::cuda)
    return callIntrinsic(Builder, "nvvm.shfl.sync.idx.i32",
                         {Builder.getInt32(UINT32_MAX), Word, Lane, Builder.getInt32(31)});
  return Family == Family::amd ? callIntrinsic(Builder, "amdgcn.ds.bpermute", {Builder.CreateShl(Lane, 2), Word})
                               : Word;
}

void abandonThread(IRBuilderBase &Builder, Family Family, Value *Task) {
  if (Family != Family::cpu) {
    // On AMD the whole wavefront ends. That is allowed: after a fault, all that the kernel writes is unspecified.
    Builder.CreateIntrinsic(exitIntrinsic(Family), {});
    return;
  }
  Value *Slot = Builder.CreateInBoundsPtrAdd(Task, Builder.getInt64(offsetof(abi::CpuTask, abandon)));
  Builder.CreateCall(FunctionType::get(Builder.getVoidTy(), false), Builder.CreateLoad(Builder.getPtrTy(), Slot));
}

void lowerAtomic(Instruction &I, Family Family) {
  if (Family == Family::cpu || getAtomicSyncScopeID(&I) != SyncScope::System)
    return;
  const SyncScope::ID Device = I.getContext().getOrInsertSyncScopeID(Family == Family::cuda ? "device" : "agent");
  setAtomicSyncScopeID(&I, Device);

  auto *Update = dyn_cast<AtomicRMWInst>(&I);
  if (!Update)
    return;
  if (Family == Family::amd) {
    // Lets the back end use the hardware's instruction. Leaves lie in the device's own memory.
    Update->setMetadata("amdgpu.no.fine.grained.memory", MDNode::get(I.getContext(), {}));
  } else if (Update->getOrdering() != AtomicOrdering::Monotonic) {
    // The NVPTX back end drops the ordering of these.
    if (isReleaseOrStronger(Update->getOrdering()))
      IRBuilder<>(Update).CreateFence(Update->getOrdering(), Device);
    if (isAcquireOrStronger(Update->getOrdering()))
      IRBuilder<>(Update->getNextNode()).CreateFence(AtomicOrdering::Acquire, Device);
    Update->setOrdering(AtomicOrdering::Monotonic);
  }
}

void awaitPreviousKernel(Function &Entry) {
  // No load of an array is in this block: each is behind the test that the thread has an index.
  IRBuilder<> Builder(&Entry.getEntryBlock(), Entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  callIntrinsic(Builder, "nvvm.griddepcontrol.wait");
}

void defineEntry(Function &Run, Family Family, StringRef Symbol, const abi::Plan &Plan) {
  LLVMContext &Context = Run.getContext();
  IRBuilder<> Builder(Context);
  // libomptarget passes a pointer of its own, then 8-byte slots. Both GPU plugins pack the slots end to end.
  Type *Second = Builder.getPtrTy(Family == Family::amd ? ConstantAddressSpace : 0);
  Function *Entry = Function::Create(FunctionType::get(Builder.getVoidTy(), {Builder.getPtrTy(), Second}, false),
                                     GlobalValue::ExternalLinkage, Symbol, Run.getParent());
  Entry->setVisibility(GlobalValue::ProtectedVisibility);
  Entry->setDoesNotThrow();
  Builder.SetInsertPoint(BasicBlock::Create(Context, "", Entry));

  Argument *Slots = Entry->getArg(1);
  if (Family == Family::cpu) {
    // So that launch values can be loaded ahead of a loop, even if they are used only after a check.
    Run.addDereferenceableParamAttr(0, Plan.block_size);
    Run.addParamAttr(0, Attribute::getWithAlignment(Context, Align(sizeof(uint64_t))));
    Value *Spread = Builder.CreateLoad(Builder.getPtrTy(), Slots); // abi::CpuLaunch::run
    Builder.CreateCall(Run.getFunctionType(), Spread, {Slots, &Run});
    Builder.CreateRetVoid();
    return;
  }

  const bool IsDirect = Plan.block_size <= abi::max_direct_block;
  Type *Words = ArrayType::get(Builder.getInt64Ty(), IsDirect ? Plan.block_size / sizeof(uint64_t) : 1);
  Slots->addAttr(Attribute::getWithAlignment(Context, Align(sizeof(uint64_t))));
  if (Family == Family::cuda) {
    Entry->setCallingConv(CallingConv::PTX_Kernel);
    Slots->addAttr(Attribute::getWithByValType(Context, Words));
    Slots->addAttr(Attribute::get(Context, "nvvm.grid_constant"));
    Slots->addAttr(Attribute::ReadOnly);
    if (!Plan.team.empty()) // So that the registers suffice for a whole team.
      Entry->addFnAttr("nvvm.maxntid",
                       join(map_range(reverse(Plan.team), [](uint32_t Size) { return utostr(Size); }), ","));
  } else {
    Entry->setCallingConv(CallingConv::AMDGPU_KERNEL);
    Entry->addFnAttr("uniform-work-group-size", "true");
    Slots->addAttr(Attribute::getWithByRefType(Context, Words));
  }
  Value *Block =
      IsDirect ? static_cast<Value *>(Slots) : Builder.CreateLoad(Builder.getPtrTy(GlobalAddressSpace), Slots);
  Builder.CreateCall(&Run, {Builder.CreatePointerBitCastOrAddrSpaceCast(Block, Builder.getPtrTy()),
                            ConstantPointerNull::get(Builder.getPtrTy())});
  Builder.CreateRetVoid();
  Run.addFnAttr(Attribute::AlwaysInline);
}

} // namespace ferry
